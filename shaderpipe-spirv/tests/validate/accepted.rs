//! Valid shaders with less common features, as compilers and spirv-opt write them.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use shaderpipe_spirv::{TargetEnv, ValidateOptions, assemble, validate};
use shaderpipe_testkit::tools::{glslang, require, spirv_opt};

use crate::judge::verdicts;

pub struct Shader {
    pub name: String,
    pub target: TargetEnv,
    pub words: Vec<u32>,
}

/// Each file of `shaders/` for each target on its first line, and once with each kind of debug information.
pub static SHADERS: LazyLock<Vec<Shader>> = LazyLock::new(|| {
    let folder =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/validate/shaders")).unwrap();
    let mut paths: Vec<_> = folder.map(|file| file.unwrap().path()).collect();
    paths.sort();
    paths
        .iter()
        .flat_map(|path| {
            builds(
                path.file_name().unwrap().to_str().unwrap(),
                &fs::read_to_string(path).unwrap(),
            )
        })
        .collect()
});

fn builds(file: &str, source: &str) -> Vec<Shader> {
    if file.ends_with(".spvasm") {
        return vec![Shader {
            name: file.to_owned(),
            target: TargetEnv::Spv1_6,
            words: assemble(source).unwrap(),
        }];
    }
    let targets: Vec<&str> = source
        .lines()
        .next()
        .unwrap()
        .strip_prefix("// targets: ")
        .unwrap()
        .split(' ')
        .collect();
    let mut variants: Vec<(&str, Option<&str>)> =
        targets.iter().map(|&target| (target, None)).collect();
    variants.push((targets[0], Some("-g")));
    // glslang writes a broken module when it has to describe a tensor layout.
    if !source.contains("tensorLayoutNV") {
        variants.push((targets[targets.len() - 1], Some("-gVS")));
    }
    let build = |(target, debug): (&str, Option<&str>)| {
        let mut flags = match target {
            "vulkan1.1spv1.4" => vec!["--target-env", "vulkan1.1", "--target-env", "spirv1.4"],
            _ => vec!["--target-env", target],
        };
        flags.extend(debug);
        let name = format!("{file} {}", flags.join(" "));
        let words = glslang(file, source, &flags).unwrap_or_else(|error| panic!("{name}: {error}"));
        Shader {
            name,
            target: target.parse().unwrap(),
            words,
        }
    };
    variants.into_iter().map(build).collect()
}

#[test]
fn shaders_are_accepted_before_and_after_spirv_opt() {
    if !require(&["glslangValidator", "spirv-val", "spirv-opt"]) {
        return;
    }
    let mut optimized_count = 0;
    for Shader {
        name,
        target,
        words,
    } in SHADERS.iter()
    {
        let mut options = ValidateOptions::default();
        options.target = Some(*target);
        options.scalar_block_layout = name.starts_with("addresses");
        assert_eq!(
            validate(words, &options).unwrap_or_else(|error| panic!("{name}: {error}")),
            [""; 0]
        );
        validate(words, &ValidateOptions::default())
            .unwrap_or_else(|error| panic!("{name}, by default: {error}"));

        // spirv-opt gets a few of these wrong, and then its output proves nothing.
        let Ok(optimized) = spirv_opt(
            words,
            &[
                "-O",
                "--scalar-block-layout",
                &format!("--target-env={target}"),
            ],
        ) else {
            continue;
        };
        let both = [words.clone(), optimized];
        let theirs = verdicts(&both, *target);
        assert_eq!(theirs[0], Ok(()), "{name}");
        if theirs[1].is_ok() {
            validate(&both[1], &options)
                .unwrap_or_else(|error| panic!("{name}, optimized: {error}"));
            optimized_count += 1;
        }
    }
    assert!(
        optimized_count * 10 >= SHADERS.len() * 9,
        "only {optimized_count} were checked after spirv-opt"
    );
}
