"""A seed that is refused would leave the fuzzer at a parser's door."""

import pytest

from fuzz_targets import SEEDS


@pytest.mark.usefixtures("in_tmp")
@pytest.mark.parametrize("target", SEEDS)
def test_seeds_are_read(target):
    for seed in SEEDS[target]:
        assert target(seed.encode()) is not None
