//! `optimize_with` and `Specializer`.

use std::thread;

use shaderpipe_spirv::{
    ErrorKind, OptimizeOptions, Preset, Specializer, Verdict, assemble, compare, optimize_with,
    validate,
};

use crate::{count, optimize};

fn ubershader() -> Vec<u32> {
    assemble(include_str!("../../examples/materials.spvasm")).unwrap()
}

#[test]
fn typed_options_strip_and_freeze() {
    let mut options = OptimizeOptions::default();
    let plain = optimize_with(&ubershader(), &options).unwrap();
    assert_eq!((count("SpecId", &plain), count("OpName", &plain)), (3, 3));
    (options.preset, options.strip_debug) = (Preset::Size, true);
    options.constants = vec![("FOG".into(), "false".into()), ("1".into(), "0".into())];
    let frozen = optimize_with(&ubershader(), &options).unwrap();
    assert_eq!(
        (count("SpecId", &frozen), count("OpName|OpBranch", &frozen)),
        (1, 0)
    );
    options.constants = vec![("FROG".into(), "true".into())];
    let error = optimize_with(&ubershader(), &options).unwrap_err();
    assert!(error.message().contains("did you mean `FOG`"), "{error}");
}

#[test]
fn threads_share_one_specializer() {
    let (words, uber) = (&ubershader(), &Specializer::new(&ubershader()).unwrap());
    thread::scope(|scope| {
        for (fog, lights) in [(false, 0u32), (true, 0), (true, 1), (false, 5)] {
            scope.spawn(move || {
                let constants = [
                    (0, fog.into()),
                    (1, lights.into()),
                    (2, 0.1f32.into()),
                    (99, 7.into()),
                ];
                let module = uber.specialize(&constants).unwrap();
                assert_eq!(uber.specialize(&constants).unwrap(), module);
                validate(&module, &Default::default()).unwrap();
                assert_eq!(count("SpecId|OpSelectionMerge", &module), 0);
                assert_eq!(count("OpLoopMerge", &module), (lights > 0) as usize);
                let defaults = format!("--set-spec-const-default-value=0:{fog} 1:{lights} 2:0.1");
                let reference = optimize(words, &[&defaults, "--freeze-spec-const"]).unwrap();
                assert_eq!(
                    compare(&reference, &module, &Default::default())
                        .unwrap()
                        .verdict,
                    Verdict::Same
                );
            });
        }
    });
}

#[test]
fn a_value_must_fit_its_constant() {
    let uber = Specializer::new(&ubershader()).unwrap();
    for constant in [
        (0, 2.5.into()),
        (1, (-1).into()),
        (1, true.into()),
        (2, f32::NAN.into()),
    ] {
        let error = uber.specialize(&[constant]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Settings, "{error}");
        assert!(
            error.message().contains(&format!("with id {}", constant.0)),
            "{error}"
        );
    }
}
