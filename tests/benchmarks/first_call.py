"""The main races again, each contestant making the only call of a fresh process, as a pipeline does.

Imports are not timed, and neither is the loading of our library, which the peers do on import.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import basaltic_red as br
from datasets import Data
from jobs import MAIN_RACES
from racing import Result, job, must_agree

ROUNDS = 3


def _alone(data: Data, name: str, label: str) -> tuple[int, float]:
    """Return a contestant's answer and seconds."""
    command = [sys.executable, __file__, str(data.root.parent), str(data.scale), name, label]
    answer, seconds = subprocess.check_output(command).split()
    return int(answer), float(seconds)


@job
def first_call(data: Data) -> Iterator[Result]:
    """Every peer has one round, and the fastest goes on against us."""
    for name, (goal, field) in MAIN_RACES.items():
        _, others = field(data)
        first = {label: _alone(data, name, label) for label in ["ours", *others]}
        must_agree({label: answer for label, (answer, _) in first.items()})

        fastest = min(others, key=lambda label: first[label][1])
        seconds = {label: [first[label][1]] for label in ("ours", fastest)}
        for _ in range(ROUNDS - 1):
            for label, times in seconds.items():
                times.append(_alone(data, name, label)[1])
        ours, theirs = map(statistics.median, seconds.values())
        yield Result(f"{name}, first call", ours, theirs, fastest, 0.8 * goal)


def _main(root: str, scale: str, name: str, label: str) -> None:
    ours, others = MAIN_RACES[name][1](Data(Path(root), float(scale)))
    br.build_info()
    start = time.perf_counter()
    answer = others.get(label, ours)()
    print(answer, time.perf_counter() - start)


if __name__ == "__main__":
    _main(*sys.argv[1:])
