"""Run one of fuzz_targets.py under Atheris. The arguments are such as: type_name 5m"""

import os
import re
import sys
from pathlib import Path

import atheris

import cloud

BUILD = Path(__file__).resolve().parents[1] / "build"
UNITS = {"h": 3600, "m": 60, "s": 1}


def seconds(time):
    """Read a time as Go's fuzzer does."""
    if not re.fullmatch(r"(\d+[hms])+", time):
        sys.exit(f"{time} is not a time such as 5m or 1m30s")
    return sum(int(number) * UNITS[unit] for number, unit in re.findall(r"(\d+)(.)", time))


def main(name, time):
    cloud.confine()
    with atheris.instrument_imports(include=["basaltic_red", "tomllib"]):
        import basaltic_red._odcs.importing  # noqa: F401 (The package would import it on first use.)
        import fuzz_targets

    target, corpus = getattr(fuzz_targets, f"fuzz_{name}"), BUILD / "corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    for i, seed in enumerate(fuzz_targets.SEEDS[target]):
        (corpus / f"seed-{i}").write_text(seed)

    flags = [f"-max_total_time={seconds(time)}", "-timeout=30", f"-artifact_prefix={BUILD}/{name}-"]
    atheris.Setup([name, str(corpus), *flags], target)
    os.chdir(BUILD)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
