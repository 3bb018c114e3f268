use std::env;
use std::path::PathBuf;

use shaderpipe::{Builder, Preset};

fn main() {
    shaderpipe::build();

    // A game needs only the line above. This example also keeps the unoptimized module with its lines, for its tests.
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it")).join("unoptimized");
    Builder::new()
        .preset(Preset::None)
        .debug_info(true)
        .out_dir(folder)
        .code(false)
        .build();
}
