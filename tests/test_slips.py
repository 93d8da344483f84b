"""A guess never changes a cell's value, and a slip in a rule is told."""

import pyarrow as pa
import pytest

import basaltic_red as br
from helpers import read
from spelling import csv, kept, split

pytestmark = pytest.mark.usefixtures("in_tmp")


class TestNoValueChangesByAGuess:
    @pytest.mark.parametrize(
        "cells",
        [
            ["41E0207", "77E0015"],
            ["101,102", "103", "104,105,106,107,108"],
            ["1.5", "0.12345678901234567890"],
        ],
    )
    def test_what_is_certain_stays_text(self, cells):
        path = csv("x\n" + "".join(f'"{cell}"\n' for cell in cells))
        assert read(path)["x"].to_pylist() == cells

    @pytest.mark.parametrize("rows", [1, 30_000])
    @pytest.mark.parametrize(
        ("delimiter", "usual", "odd", "value", "why"),
        [
            (",", "1.5", "12E3", 12000, '"12E3" may be a code. {}'),
            (
                ",",
                "103",
                '"101,102"',
                101102,
                '"101,102" may be a list. {}, and ReadOptions(decimal=".") confirms the numbers',
            ),
            (
                "\t",
                "10,10",
                "10,1",
                10.1,
                '"10,10" may be a list. {}, and ReadOptions(decimal=",") confirms the numbers',
            ),
            (
                "\t",
                "10,1",
                "10,10",
                10.1,
                '"10,10" may be a list. {}, and ReadOptions(decimal=",") confirms the numbers',
            ),
            (
                ";",
                "980",
                "4.210",
                4.21,
                'the point in "4.210" may stand between thousands. ReadOptions(decimal=",") reads it so, '
                'and ReadOptions(decimal=".") confirms the fraction',
            ),
            (
                ",",
                "1.5",
                "99999999999999.99",
                99999999999999.98,
                '"99999999999999.99" has more digits than a double holds. '
                "ReadOptions(column_types=...) reads it as a decimal",
            ),
        ],
    )
    def test_what_is_not_warns(self, delimiter, usual, odd, value, why, rows):
        lines = [("id", "x"), *[("1", usual)] * rows, ("2", odd)]
        clean, said = split(csv("".join(delimiter.join(line) + "\n" for line in lines)))
        why = why.format("ReadOptions(column_types=...) keeps it as text")
        assert clean["x"][-1].as_py() == value
        assert said == [f'column "x" is read as numbers, though {why}. This is in: in.csv']

    def test_a_json_number_is_no_code(self):
        path = csv('{"x": 41E02, "y": 0.12345678901234567890}\n', "in.jsonl")
        assert read(path).to_pylist() == [{"x": 4100, "y": "0.12345678901234567890"}]

    def test_the_null_of_a_database_in_text(self):
        path = csv("id\tqty\ttown\n1\t\\N\t\\N\n2\t4\tOslo\n", "in.tsv")
        said = (
            'the text column "town" has cells \\N, which are kept as text. '
            "ReadOptions(null_values=...) makes them null. This is in: in.tsv"
        )
        assert kept(path, "town IS NOT NULL") == ([1, 2], [said])
        assert kept(path, "town IS NOT NULL", null_values=["\\N"]) == ([2], [])


class TestSlips:
    YEARS = "id,2023,2024\n1,5,7\n2,6,-1\n3,6,\n"

    @pytest.mark.parametrize(
        ("rule", "ids", "names"),
        [("2023 > 0 AND 2024 > 0", [1, 2, 3], [2023, 2024]), ("2024 BETWEEN 0 AND 10", [], [2024])],
    )
    def test_a_number_that_is_a_name(self, rule, ids, names):
        said = [
            f'rule 0 "{rule}" takes {name} as a value, and not as the column of that name. Write '
            f"`{name}` in backticks for the column, or spell the value in another way. "
            "This is for: in.csv"
            for name in names
        ]
        assert kept(csv(self.YEARS), rule) == (ids, said)

    @pytest.mark.parametrize(
        ("word", "advice"),
        [
            ("“JFK”", """, curly quotes and all. Put text in straight quotes, ' or \""""),
            (
                "JFK, LGA",
                " as one value. Write IN ('a', 'b') or NOT IN for a list, or put the text in quotes",
            ),
            (
                "strat_zone",
                ', as no column has that name. Did you mean the column "start_zone"? '
                "If not, put it in quotes",
            ),
        ],
    )
    def test_a_slip_that_passes_for_text(self, word, advice):
        table = pa.table({"id": [1], "zone": ["JFK"], "start_zone": ["JFK"]})
        said = f"""rule 0 "zone != {word}" compares with the text '{word}'{advice}. This is for: the data"""
        assert kept(table, f"zone != {word}") == ([1], [said])

    @pytest.mark.parametrize(
        ("rule", "ok"),
        [
            ("x > 5 --1", False),
            ("x IN (\n  6,\n  -- 7,\n  8\n)", True),
            ("max(x) > 5 -- 3", False),
            ("count_if(x > 5 -- 3\n) = 0", True),
            ("UNIQUE (x) KEEP LAST BY x -- 1", True),
        ],
    )
    def test_what_sql_takes_for_a_comment(self, rule, ok):
        with pytest.warns(br.BasalticWarning, match="reads -- as two minus signs"):
            assert br.filter.validate(pa.table({"x": [6, 7]}), [rule]).ok is ok

    def test_a_subquery_has_comments(self):
        assert kept(pa.table({"id": [5, 6]}), "id IN (SELECT 5 --1\n)") == ([5], [])

    def test_a_no_break_space_in_a_name(self):
        assert kept(csv("id,unit\xa0price\n1,2\n"), "unit price > 0") == ([1], [])
