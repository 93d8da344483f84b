"""How contestants are timed, and the list of jobs that do so."""

import os
import statistics
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple
from unittest import mock

from datasets import Data

Contestants = dict[str, Callable[[], int]]
"""Ways to do one job, by label. Each returns its number of clean rows, on which all must agree."""


class Result(NamedTuple):
    """``ratio`` is theirs over ours, so more is better, and it should reach ``goal``."""

    name: str
    ours: float
    theirs: float
    against: str
    goal: float | None
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


Job = Callable[[Data], Iterator[Result]]
JOBS: dict[str, Job] = {}


def job(run: Job) -> Job:
    JOBS[run.__name__] = run
    return run


def setting(name: str, value: str) -> AbstractContextManager[object]:
    """Set one of our environment variables for a block, or for a function that this decorates."""
    return mock.patch.dict(os.environ, {f"BASALTIC_RED_{name}": value})


def must_agree(answers: dict[str, int]) -> None:
    if len(set(answers.values())) != 1:
        raise AssertionError(f"contestants disagree: {answers}")


def _timed(run: Callable[[], int]) -> tuple[int, float]:
    start = time.perf_counter()
    return run(), time.perf_counter() - start


def race(
    contestants: Contestants, rounds: int = 5, rivals: Collection[str] = ()
) -> dict[str, float]:
    """Median seconds per contestant, run in turn after one warm-up that checks the answers.

    Only the fastest of ``rivals`` matters. One that the warm-up leaves far behind is left out.
    """
    warm_up = {label: _timed(run) for label, run in contestants.items()}
    must_agree({label: answer for label, (answer, _) in warm_up.items()})
    best = min((warm_up[label][1] for label in rivals), default=0)
    beaten = {label for label in rivals if warm_up[label][1] > 1.5 * best + 0.3}

    seconds: dict[str, list[float]] = {label: [] for label in contestants if label not in beaten}
    for _ in range(rounds):
        for label, times in seconds.items():
            times.append(_timed(contestants[label])[1])
    return {label: statistics.median(times) for label, times in seconds.items()}


def versus(
    name: str, ours: Callable[[], int], others: Contestants, goal: float | None, rounds: int = 5
) -> Result:
    seconds = race({"ours": ours} | others, rounds, rivals=others)
    mine, fastest = seconds.pop("ours"), min(seconds, key=seconds.__getitem__)
    return Result(name, mine, seconds[fastest], fastest, goal)
