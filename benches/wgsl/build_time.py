#!/usr/bin/env python3
"""Times a crate's cold build, and its rebuild after one edit, with shaderpipe and with wesl and wgsl_to_wgpu.

    benches/wgsl/build_time.py FOLDER

FOLDER holds WESL. Each .wesl file at its top is a shader. Both crates link every shader and generate wgpu code for it,
in Cargo's default profile. Neither compiles that code, so wgpu itself is left out of both. Times are CPU seconds.
A rebuild also pays for Cargo's own checks and for rustc, so the build script is timed alone as well.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

PROJECT: Path = Path(__file__).resolve().parents[2]
ROUNDS: int = 3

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


def timed(crate: Path, *command: str | Path, **variables: str) -> float:
    """The CPU seconds that a command and all its children take."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=crate, env=os.environ | variables, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def after_edits(crate: Path, rebuild: Callable[[], float]) -> float:
    """The mean time of a rebuild, after an edit to each shader in turn."""
    times: list[float] = []
    for shader in sorted((crate / "shaders").glob("*.wesl")) * ROUNDS:
        text = shader.read_text()
        shader.write_text(f"{text}\n@compute @workgroup_size(1) fn added_at_{len(text)}() {{}}\n")
        times.append(rebuild())
    return statistics.mean(times)


def measure(crate: Path, sources: tuple[str, str], shaders: Path) -> tuple[float, float, float]:
    """The cold build, the rebuild after an edit, and the build script's part of that."""
    (crate / "src").mkdir(parents=True)
    shutil.copytree(shaders, crate / "shaders")
    head = f'[package]\nname = "{crate.name}"\nversion = "0.0.0"\nedition = "2024"\n[workspace]\n[build-dependencies]\n'
    (crate / "Cargo.toml").write_text(head + sources[0].replace("PROJECT", PROJECT.as_posix()))
    (crate / "build.rs").write_text(sources[1])
    (crate / "src/lib.rs").write_text("")
    timed(crate, "cargo", "fetch", "--quiet")
    build = ("cargo", "build", "--quiet", "--offline", "--target-dir", "target")
    cold, rebuild = timed(crate, *build), after_edits(crate, lambda: timed(crate, *build))
    (script,) = crate.glob(f"target/debug/build/{crate.name}-*/build-script-build")
    (out,) = crate.glob(f"target/debug/build/{crate.name}-*/out")
    return cold, rebuild, after_edits(crate, lambda: timed(crate, script, OUT_DIR=str(out), CARGO_MANIFEST_DIR=str(crate)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path, help="a new folder to leave the two crates in")
    arguments = parser.parse_args()
    print("| Build script | Cold | After one edit | The script alone |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, title, sources in [("peer", "wesl and wgsl_to_wgpu", PEER), ("ours", "shaderpipe", OURS)]:
            crate = (arguments.keep or Path(scratch)).resolve() / name
            cold, rebuild, script = measure(crate, sources, arguments.folder)
            print(f"| {title} | {cold:.0f} | {rebuild:.2f} | {script:.3f} |", flush=True)


if __name__ == "__main__":
    main()
