"""Race the peers, and print a Markdown table. The exit status is 1 if a goal is missed.

Run nothing else meanwhile. The data takes about 9 GB, and is kept for the next run.
"""

import argparse
import os
import platform
import re
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # The tests' S3 server is the benchmark's too.

import across  # noqa: F401 (It adds its jobs, and those of footprint.)
import basaltic_red as br
import cloud
import contracts  # noqa: F401
import first_call  # noqa: F401
import lineitem  # noqa: F401
import remote  # noqa: F401
from datasets import Data
from racing import JOBS


def amount(value: float, unit: str) -> str:
    if unit == "n":
        return f"{value:,.0f}"
    if unit == "B":
        return f"{value / 1e6:,.0f} MB"
    return f"{value * 1e3:,.0f} ms" if value >= 0.0995 else f"{value * 1e3:.2g} ms"


def processor() -> str:
    """Name the processor. A virtual machine's name is vague, so its family and model follow."""
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", text, re.MULTILINE))
    numbers = (key for key in ("cpu family", "model", "CPU part") if key in fields)
    name = fields.get("model name") or platform.processor() or platform.machine()
    return ", ".join(
        [name, *(f"{key} {fields[key]}" for key in numbers), f"{os.cpu_count()} cores"]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}")
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "basaltic-bench"))
    parser.add_argument("--scale", type=float, default=1.0, help="of the data's size")
    args = parser.parse_args()
    cloud.confine()
    if unknown := set(args.jobs) - set(JOBS):
        parser.error(f"no such job: {', '.join(unknown)}")

    print(processor())
    print(br.build_info(), {name: version(name) for name in ("polars", "duckdb", "pyarrow")})
    print(
        "\n| Job | Ours | Against | Theirs | Ratio | Goal |\n| --- | --: | --- | --: | --: | --: |"
    )
    data, missed = Data(args.data, args.scale), False
    for name in args.jobs or JOBS:
        for r in JOBS[name](data):
            met = r.goal is None or r.ratio >= r.goal
            goal = "" if r.goal is None else f"{r.goal:.2g}{'' if met else ', missed'}"
            cells = r.name, amount(r.ours, r.unit), r.against, amount(r.theirs, r.unit)
            print(f"| {' | '.join(cells)} | {r.ratio:,.2f} | {goal} |", flush=True)
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
