//! Runs shaders through the public `run` API.

mod findings;
mod images;
mod inputs;
mod observing;
mod stages;
mod workgroups;

use shaderpipe_spirv::Result;
use shaderpipe_spirv::run::{Results, Shader};
use shaderpipe_testkit::tools::{glslang, require};

/// GLSL with source lines. Its first line is the `#version`, so `source` starts on line 1 too.
fn glsl(name: &str, source: &str) -> Option<Shader> {
    let source = format!("#version 460\n#line 1\n{source}");
    let words = require(&["glslangValidator"]).then(|| glslang(name, &source, &["-g"]))?;
    Some(Shader::new(&words.unwrap()).unwrap())
}

/// The shader, or a return from a test that cannot compile it.
macro_rules! shader {
    ($name:expr, $source:expr) => {
        match crate::glsl($name, $source) {
            Some(shader) => shader,
            None => return,
        }
    };
}
use shader;

/// Checks that a run fails, with all these words.
#[track_caller]
fn fails(results: Result<Results>, words: &[&str]) {
    let message = results.unwrap_err().to_string();
    for word in words {
        assert!(message.contains(word), "no `{word}` in:\n{message}");
    }
}
