//! Every stage, and every kind of input and output.
//!
//! Each file in `cases` is a shader with marked edits. Each edit is made alone, and compared with the shader:
//!
//! | Mark | Verdict |
//! |---|---|
//! | `<<old ~~ new>>` | `different`, and its seed replays |
//! | `<<old == new>>` | `same` |
//! | `<<old ?? new>>` | `inconclusive`, since the edit reaches no output |
//!
//! The shader must also be the `same` as its optimized self, with every block run.

use shaderpipe_spirv::Verdict;

use crate::support::{assert_verdict, compare, compare_with, compile};

struct Edit<'a> {
    old: &'a str,
    new: &'a str,
    verdict: Verdict,
    /// The text up to the next edit.
    rest: &'a str,
}

fn edit(text: &str) -> Edit<'_> {
    let (mark, rest) = text.split_once(">>").expect("a mark ends");
    let verdicts = [
        (" ~~ ", Verdict::Different),
        (" == ", Verdict::Same),
        (" ?? ", Verdict::Inconclusive),
    ];
    let split = |(sign, verdict)| Some((mark.split_once(sign)?, verdict));
    let ((old, new), verdict) = verdicts.into_iter().find_map(split).unwrap();
    Edit {
        old,
        new,
        verdict,
        rest,
    }
}

fn check(name: &str, text: &str) {
    let mut parts = text.split("<<");
    let (start, edits) = (parts.next().unwrap(), parts.map(edit).collect::<Vec<_>>());
    let source = |chosen: usize| {
        let parts = (1..)
            .zip(&edits)
            .flat_map(|(at, edit)| [if at == chosen { edit.new } else { edit.old }, edit.rest]);
        start.to_owned() + &parts.collect::<String>()
    };
    let Some(modules) = compile(name, &(0..=edits.len()).map(source).collect::<Vec<_>>()) else {
        return;
    };

    let optimized = compare(
        &modules[0],
        &shaderpipe_spirv::optimize(&modules[0], &["-O"]).unwrap(),
    );
    assert_verdict(&optimized, Verdict::Same);
    assert_eq!(optimized.blocks_run, optimized.blocks_total);

    let mut faults = Vec::new();
    for (edit, module) in edits.iter().zip(&modules[1..]) {
        let found = compare_with(&modules[0], module, |options| options.seeds = 16);
        if found.verdict != edit.verdict {
            faults.push(format!("`{}` to `{}`: {found:?}", edit.old, edit.new));
        } else if let Some(example) = found.counterexample {
            let replayed = compare_with(&modules[0], module, |options| {
                options.replay = Some(example.seed)
            });
            assert_eq!(replayed.counterexample, Some(example));
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

macro_rules! cases {
    ($($name:ident.$stage:ident)*) => {$(
        #[test]
        fn $name() {
            let name = concat!(stringify!($name), ".", stringify!($stage));
            check(name, include_str!(concat!("cases/", stringify!($name), ".", stringify!($stage))));
        }
    )*};
}

cases! {
    vertex.vert control.tesc evaluation.tese geometry.geom task.task mesh.mesh
    fragment.frag interpolation.frag textures.frag demote.frag amd.frag
    buffers.comp addresses.comp images.comp workgroup.comp subgroup.comp matrices.comp specialized.comp queries.comp
    generation.rgen any_hit.rahit closest_hit.rchit intersection.rint miss.rmiss callable.rcall
}
