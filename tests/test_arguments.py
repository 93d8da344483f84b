"""Arguments that are odd, and must still be taken whole or refused by name."""

from contextlib import suppress

import pytest

import basaltic_red as br
from basaltic_red._args.types import parse_type
from helpers import read, text


def test_words_from_an_iterator_are_all_there_for_the_call(tmp_path):
    path = text(tmp_path / "a.csv", "s\nGONE\nhere\n")
    assert read(path, null_values=map(str.upper, ["gone"]))["s"].to_pylist() == [None, "here"]


@pytest.mark.parametrize(
    "name", ["int" + "[]" * 3000, "list<" * 600 + "int" + ">" * 600, "map<null, int>"], ids=len
)
def test_a_type_that_cannot_be_is_refused(name):
    with pytest.raises(br.BasalticError, match="nested more than|is not a type"):
        parse_type(name)


def test_any_name_of_a_type_gives_one_or_our_error(rng):
    pieces = [*'<>()[],: "\0', "[]", "list<", "map<", "struct<", "a:", "int", "null", "decimal("]
    pieces += ["timestamp[", "us", "tz=", "UTC", "0", "9", "999"]
    parsed = 0
    for _ in range(5000):
        with suppress(br.BasalticError):
            parse_type("".join(rng.choices(pieces, k=rng.randint(1, 6))))
            parsed += 1
    assert 0 < parsed < 5000
