//! Many sources that share many includes.

use std::fs;
use std::path::Path;

use crate::Result;

pub const NAME: &str = "sources and shared includes, warm";
pub const SIZE: usize = 100;

/// Writes `count` GLSL sources, each of which includes the same `count` files.
pub fn write(folder: &Path, count: usize) -> Result<()> {
    fs::create_dir_all(folder.join("lib"))?;
    let mut all = String::new();
    for at in 0..count {
        all += &format!("#include \"{at}.h\"\n");
        fs::write(
            folder.join(format!("lib/{at}.h")),
            format!("const float c{at} = {at}.0;\n"),
        )?;
        let body =
            format!("layout(location = 0) out float color;\nvoid main() {{ color = c{at}; }}\n");
        fs::write(
            folder.join(format!("{at}.frag")),
            format!("#version 450\n#include \"lib/all.h\"\n{body}"),
        )?;
    }
    Ok(fs::write(folder.join("lib/all.h"), all)?)
}
