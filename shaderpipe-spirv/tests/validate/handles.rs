//! An output may use a loaded image in another block only where its input did.

use shaderpipe_spirv::module::Module;
use shaderpipe_spirv::validate::check_handles;
use shaderpipe_spirv::{assemble, validate};

use super::rules::edited;

/// A valid module that loads two images, and fetches from each either at once or in the next block.
fn module(escapes: [bool; 2]) -> Module {
    let mut edits = vec![
        "types: %I = OpTypeImage %float 2D 0 0 0 1 Unknown %to_I = OpTypePointer UniformConstant %I".to_owned(),
    ];
    for (n, escapes) in escapes.into_iter().enumerate() {
        let branch = if escapes {
            format!("OpBranch %next{n} %next{n} = OpLabel")
        } else {
            String::new()
        };
        edits.extend([
            format!("notes: OpDecorate %image{n} DescriptorSet 1 OpDecorate %image{n} Binding {n}"),
            format!("types: %image{n} = OpVariable %to_I UniformConstant"),
            format!("body: %loaded{n} = OpLoad %I %image{n} {branch} %texel{n} = OpImageFetch %vec4 %loaded{n} %iv2"),
        ]);
    }
    let (text, options) = edited(&Vec::from_iter(edits.iter().map(String::as_str)));
    let words = assemble(&text).unwrap();
    validate(&words, &options).unwrap();
    Module::parse(words).unwrap()
}

#[test]
fn only_a_new_escape_is_refused() {
    let [neither, first, both] = [[false, false], [true, false], [true, true]].map(module);
    for (input, output) in [(&neither, &first), (&first, &both)] {
        let error = check_handles(input, output).unwrap_err();
        assert!(
            error.message().contains("outside the block that loads it"),
            "{error}"
        );
        check_handles(output, output).unwrap();
        check_handles(output, input).unwrap();
    }
}
