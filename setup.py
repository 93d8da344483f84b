"""Compiles the Go library into the package. Everything else is in pyproject.toml."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent
LIBRARY = Path("basaltic_red", "libbasaltic_red.so")


def compile_library(output: Path) -> None:
    """Build the stripped shared library."""
    if not shutil.which("go"):
        sys.exit("Building basaltic-red needs Go 1.26 or later. Install it from https://go.dev/dl")
    if not os.environ.get("CC") and not any(map(shutil.which, ["gcc", "clang"])):
        sys.exit("Building basaltic-red needs a C compiler. Install gcc or clang")
    with tempfile.TemporaryDirectory() as scratch:  # Go writes a header beside the library.
        built = Path(scratch, output.name)
        flags = ["-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-ldflags=-s -w"]
        command = ["go", "build", *flags, "-o", str(built), "./native"]
        subprocess.run(command, cwd=ROOT, env=os.environ | {"CGO_ENABLED": "1"}, check=True)
        output.unlink(missing_ok=True)  # A process that has the old one loaded keeps it.
        shutil.move(built, output)


class BuildWithLibrary(build_py):
    """Puts the library beside the Python files: in the checkout, for an editable install."""

    def run(self) -> None:
        super().run()
        compile_library(Path(ROOT / "python" if self.editable_mode else self.build_lib, LIBRARY))


class PlatformDistribution(Distribution):
    """Has the package installed among platform files."""

    def has_ext_modules(self) -> bool:
        return True


class AnyPythonWheel(bdist_wheel):
    """The library is loaded with ctypes, so one wheel serves every Python 3."""

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    distclass=PlatformDistribution,
    cmdclass={"build_py": BuildWithLibrary, "bdist_wheel": AnyPythonWheel},
)
