use std::env;
use std::path::PathBuf;

use shaderpipe::{Api, BindingOptions, Builder};

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    let builder = |folder: &str| {
        let builder = Builder::new().input(folder).api(Api::Wgpu).bytemuck(true);
        builder
            .out_dir(out.join(folder))
            .code_file(out.join(format!("{folder}.rs")))
    };
    builder("wgsl")
        .assign(r#"emit = ["wgsl"]"#)
        .binding("object", BindingOptions::new().dynamic_offset(true))
        .binding("heights", BindingOptions::new().filter(false))
        .binding("stepped", BindingOptions::new().filter(false))
        .binding("atlas", BindingOptions::new().count(2))
        .build();
    builder("glsl").build();
    builder("hlsl")
        .assign(r#"emit = ["wgsl"]"#)
        .assign("strip-debug = true")
        .build();
}
