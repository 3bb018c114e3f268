#!/usr/bin/env python3
"""Times a cold build of a table of GLSL variants against `glslc -O` on each row, with the same number of jobs.

usage: variants.py BINARY TABLE SOURCES [JOBS]

BINARY is cargo-shaderpipe, built with `--features glslang`. Each row of TABLE is tab-separated: a name, a compute
shader below the folder SOURCES, a target, and defines as NAME=VALUE. Our build optimizes, validates and verifies.
"""
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, NamedTuple


class Row(NamedTuple):
    name: str
    source: str
    target: str
    defines: list[str]


def settings(rows: list[Row]) -> str:
    def variant(row: Row) -> str:
        pairs = (define.partition("=") for define in row.defines)
        defines = ", ".join(f"{name} = {json.dumps(value)}" for name, _, value in pairs)
        return f'  {{ name = "{row.name}", target-env = "{row.target}", defines = {{ {defines} }} }},\n'

    sources = sorted({row.source for row in rows})
    text = f"include = {json.dumps(sources)}\nscalar-block-layout = true\n"
    for source in sources:
        variants = "".join(variant(row) for row in rows if row.source == source)
        text += f"[[overrides]]\nglob = {json.dumps(source)}\nvariants = [\n{variants}]\n"
    return text


def build_ours(binary: str, rows: list[Row], sources: str, jobs: int, folder: Path) -> None:
    (folder / "settings.toml").write_text(settings(rows))
    paths = ["--config", folder / "settings.toml", "--out-dir", folder, "--cache-dir", folder / "cache"]
    subprocess.run([binary, "build", sources, "--jobs", str(jobs), "--deny-warnings", "--quiet", *paths], check=True)


def build_theirs(rows: list[Row], sources: str, jobs: int, folder: Path) -> None:
    def compile_row(row: Row) -> None:
        options = ["-O", "-fshader-stage=compute", f"--target-env={row.target}", *(f"-D{it}" for it in row.defines)]
        subprocess.run(["glslc", *options, Path(sources, row.source), "-o", folder / f"{row.name}.spv"])

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(compile_row, rows))


def timed(name: str, build: Callable[[Path], None]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        build(Path(folder))
        seconds = time.perf_counter() - start
        print(f"{name:10} {seconds:6.2f} s  {len(list(Path(folder).glob('*.spv')))} modules", flush=True)
        return seconds


def main(binary: str, table: str, sources: str, jobs: int) -> None:
    cells = (line.split("\t") for line in Path(table).read_text().splitlines())
    rows = [Row(name, source, target, defines) for name, source, target, *defines in cells]
    ours = timed("shaderpipe", lambda folder: build_ours(binary, rows, sources, jobs, folder))
    theirs = timed("glslc -O", lambda folder: build_theirs(rows, sources, jobs, folder))
    print(f"{theirs / ours:.1f} times as fast, on {len(rows)} rows with {jobs} jobs")


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    main(*sys.argv[1:4], int(sys.argv[4]) if len(sys.argv) == 5 else os.cpu_count() or 1)
