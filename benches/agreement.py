#!/usr/bin/env python3
"""Holds the validator to spirv-val on the modules in the test sources of SPIRV-Tools and SPIRV-Cross.

usage: agreement.py CARGO_SHADERPIPE SPIRV_TOOLS_CHECKOUT SPIRV_CROSS_CHECKOUT

It needs spirv-as and spirv-val on PATH, and fails if a valid module is refused.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

TARGETS = ["spv1.6", "vulkan1.4"]


def sources(tools: Path, cross: Path) -> Iterator[tuple[str, str]]:
    """Each test's name and text. A C++ literal that is joined to another is only a part of a module."""
    for path in sorted([*tools.glob("test/opt/**/*.cpp"), *tools.glob("test/val/*.cpp")]):
        text = path.read_text(errors="replace")
        for found in re.finditer(r'R"\((.*?)\)"(\s*(\+|<<))?', text, re.DOTALL):
            if not found[2]:
                yield f"{path.stem}-{text.count(chr(10), 0, found.start()) + 1}", found[1]
    for path in sorted(cross.glob("shaders*/**/*.asm.*")):
        yield re.sub(r"\W", "_", str(path.relative_to(cross))), path.read_text(errors="replace")


def assemble(named: Iterator[tuple[str, str]], folder: Path) -> None:
    for text, name in {text: name for name, text in named if "OpCapability" in text and "OpMemoryModel" in text}.items():
        version = re.search(r"; Version: (1\.\d)", text)
        target = f"spv{version[1] if version else '1.6'}"
        command = ["spirv-as", "--target-env", target, "-", "-o", str(folder / f"{name}.spv")]
        subprocess.run(command, input=text.encode(), capture_output=True)


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        assemble(sources(Path(sys.argv[2]), Path(sys.argv[3])), Path(folder))
        for number, path in enumerate(Path(sys.argv[3]).glob("**/*.spv")):
            Path(folder, f"binary-{number}.spv").write_bytes(path.read_bytes())
        for target in TARGETS:
            flags = ["--target-env", target]
            status = {
                path.name: subprocess.run(["spirv-val", *flags, str(path)], capture_output=True).returncode
                for path in Path(folder).iterdir()
            }
            # Any other status is a crash.
            valid, invalid = ({name for name in status if status[name] == wanted} for wanted in (0, 1))
            ours = subprocess.run([sys.argv[1], "validate", *flags, folder], capture_output=True, errors="replace")
            refused = set(re.findall(r"^error: \S*?([\w-]+\.spv)", ours.stderr, re.MULTILINE))
            print(f"{target}: refused {len(valid & refused)} of {len(valid)} valid", end=", ")
            print(f"and {len(invalid & refused)} of {len(invalid)} invalid")
            print("  wrongly refused:", *sorted(valid & refused), "\n  missed:", *sorted(invalid - refused))
            failed |= bool(valid & refused)
    sys.exit(failed)


if __name__ == "__main__":
    main()
