"""Compiles the Go library into the package. Everything else is in pyproject.toml."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent
LIBRARY = "libbasaltic_red.so"
NOTICES = "THIRD_PARTY_NOTICES.txt"
LEGAL_FILE = re.compile(r"(LICEN[CS]E|NOTICE|COPYING|PATENTS)([-.].*)?")


def check_tools() -> None:
    if not shutil.which("go"):
        sys.exit("Building basaltic-red needs Go 1.26 or later. Install it from https://go.dev/dl")
    if not os.environ.get("CC") and not any(map(shutil.which, ["gcc", "clang"])):
        sys.exit("Building basaltic-red needs a C compiler. Install gcc or clang")


def go(*arguments: str) -> str:
    """Run Go on the project, and return what it prints."""
    environment = os.environ | {"CGO_ENABLED": "1"}
    return subprocess.check_output(["go", *arguments], cwd=ROOT, env=environment, text=True)


def compile_library(output: Path) -> None:
    """Build the stripped shared library."""
    with tempfile.TemporaryDirectory() as scratch:  # Go writes a header beside the library.
        built = Path(scratch, output.name)
        flags = ["-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-ldflags=-s -w"]
        go("build", *flags, "-o", str(built), "./native")
        output.unlink(missing_ok=True)  # A process that has the old one loaded keeps it.
        shutil.move(built, output)


def linked_directories() -> dict[str, set[Path]]:
    """Map Go and each module in the library to the directories whose terms apply to it.

    Those run from each linked package up to the module's root, as a module may hold code of others.
    """
    version, root = go("env", "GOVERSION", "GOROOT").splitlines()
    modules = {f"Go {version.removeprefix('go')}": {Path(root)}}

    line = "{{.Module.Path}} {{.Module.Version}}\t{{.Module.Dir}}\t{{.Dir}}"
    template = "{{if and .Module (not .Module.Main)}}" + line + "{{end}}"
    for package in go("list", "-buildvcs=false", "-deps", "-f", template, "./native").splitlines():
        module, top, directory = package.split("\t")
        upwards = Path(directory), *Path(directory).parents
        modules.setdefault(module, set()).update(d for d in upwards if d.is_relative_to(top))
    return modules


def notices() -> str:
    """Return each licence and notice once, under the names of all that it covers."""
    covered: dict[str, list[str]] = {}
    for module, directories in sorted(linked_directories().items()):
        top = min(directories)
        files = sorted(f for d in directories for f in d.iterdir() if LEGAL_FILE.fullmatch(f.name))
        for file in files:
            text = file.read_text("utf-8").strip("\n")
            covered.setdefault(text, []).append(f"{module}: {file.relative_to(top)}")

    rule = "=" * 80
    sections = ("\n".join([rule, *names, rule, "", text]) for text, names in covered.items())
    opening = f"{LIBRARY} contains the following software, under these terms."
    return "\n\n".join([opening, *sections]) + "\n"


class BuildWithLibrary(build_py):
    """Puts the library beside the Python files: in the checkout, for an editable install."""

    def run(self) -> None:
        super().run()
        check_tools()
        package = Path(ROOT / "python" if self.editable_mode else self.build_lib, "basaltic_red")
        compile_library(package / LIBRARY)
        if not self.editable_mode:
            (package / NOTICES).write_text(notices(), "utf-8")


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
