#!/usr/bin/env python3
"""Times a crate's cold build, and its rebuild after one edit, with shaderpipe and with wesl and wgsl_to_wgpu.

    benches/wgsl/build_time.py FOLDER

FOLDER holds WESL. Each .wesl file at its top is a shader. Both crates link every shader and generate wgpu code for it,
in Cargo's default profile. Neither compiles that code, so wgpu itself is left out of both. Times are CPU seconds.
"""

import argparse
import resource
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

PROJECT: Path = Path(__file__).resolve().parents[2]

OURS: tuple[str, str] = (
    """shaderpipe = { path = "PROJECT", features = ["wesl"] }

[package.metadata.shaderpipe]
emit = ["wgsl"]
api = "wgpu"
""",
    "fn main() { shaderpipe::build(); }",
)

PEER: tuple[str, str] = (
    """wesl = "=0.4.0"
wesl-macros = "=0.4.0"
wgsl-parse = "=0.4.0"
wgsl-types = "=0.4.0"
wgsl_to_wgpu = "0.19"
""",
    """use std::{env, fs, path::Path};

fn main() {
    println!("cargo::rerun-if-changed=shaders");
    let linker = wesl::Wesl::new("shaders");
    for file in fs::read_dir("shaders").unwrap().map(|entry| entry.unwrap().path()) {
        if file.extension().is_some_and(|extension| extension == "wesl") {
            let name = file.file_stem().unwrap().to_str().unwrap();
            let wgsl = linker.compile(&format!("package::{name}").parse().unwrap()).unwrap().to_string();
            let code = wgsl_to_wgpu::create_shader_modules(&wgsl, Default::default(), wgsl_to_wgpu::demangle_identity);
            fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join(format!("{name}.rs")), code.unwrap()).unwrap();
        }
    }
}
""",
)


def cargo(crate: Path, *arguments: str) -> float:
    """The CPU seconds that Cargo and all its children take."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["cargo", *arguments, "--quiet"], cwd=crate, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(crate: Path, sources: tuple[str, str], shaders: Path) -> tuple[float, list[float]]:
    """The cold build, and the rebuild after an edit to each shader in turn."""
    (crate / "src").mkdir(parents=True)
    shutil.copytree(shaders, crate / "shaders")
    head = f'[package]\nname = "{crate.name}"\nversion = "0.0.0"\nedition = "2024"\n[workspace]\n[build-dependencies]\n'
    (crate / "Cargo.toml").write_text(head + sources[0].replace("PROJECT", PROJECT.as_posix()))
    (crate / "build.rs").write_text(sources[1])
    (crate / "src/lib.rs").write_text("")
    cargo(crate, "fetch")
    build = ("build", "--offline", "--target-dir", "target")
    cold, edits = cargo(crate, *build), []
    for shader in sorted((crate / "shaders").glob("*.wesl")):
        with shader.open("a") as file:
            file.write("\n@compute @workgroup_size(1) fn added_by_an_edit() {}\n")
        edits.append(cargo(crate, *build))
    return cold, edits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path, help="a new folder to leave the two crates in")
    arguments = parser.parse_args()
    print("| Build script | Cold | After one edit: mean | least | most |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, title, sources in [("peer", "wesl and wgsl_to_wgpu", PEER), ("ours", "shaderpipe", OURS)]:
            cold, edits = measure((arguments.keep or Path(scratch)) / name, sources, arguments.folder)
            figures = " | ".join(f"{figure(edits):.2f}" for figure in (statistics.mean, min, max))
            print(f"| {title} | {cold:.0f} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
