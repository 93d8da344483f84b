"""Text against values of other kinds, in every source, and the spellings that exporters use."""

import datetime as dt
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from urllib.parse import quote

import fastavro
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv as pacsv
import pytest

import basaltic_red as br
from helpers import parquet, read
from spelling import (
    DATE_ADVICE,
    ORDER,
    SCALE,
    csv,
    kept,
    refusal,
    split,
    strays,
    told,
    unread,
    workbook,
)

pytestmark = pytest.mark.usefixtures("in_tmp")


class TestDatesAndTimes:
    def test_a_day_that_does_not_exist(self):
        path = csv("id,due\n1,2025-01-05\n2,2025-02-30\n3,2025-03-01\n4,2025-04-09\n")
        got = kept(path, "due BETWEEN 2025-01-01 AND 2025-12-31")
        assert got == ([1, 3, 4], [strays("due", "2025-02-30")])

    def test_a_serial_number_in_a_workbook(self):
        rows = [["id", "due"], [1, dt.date(2025, 3, 14)], [2, 43850], [3, dt.date(2020, 1, 1)]]
        said = strays("due", "values of another kind", "in.xlsx")
        assert kept(workbook(rows), "due >= 2025-01-01") == ([1], [said])

    def test_month_and_year(self):
        path, rule = csv("id,period\n1,March 2014\n2,April 2025\n"), "period >= 2020-01-01"
        assert kept(path, rule) == ([], [unread(rule, "period", *DATE_ADVICE, "April 2025")])
        clean, said = split(path, rule, date_format="%B %Y")
        assert (clean.to_pydict(), said) == ({"id": [2], "period": [dt.date(2025, 4, 1)]}, [])

    def test_oracle_timestamps(self):
        cells = "28-JAN-19 09.00.00.000000000 AM", "16-MAR-25 01.00.00.000000000 PM"
        path, rule = csv("id,made\n1,{}\n2,{}\n".format(*cells)), "made >= 2024-01-01"
        said = unread(rule, "made", *DATE_ADVICE, cells[1])
        assert kept(path, rule, date_order="dmy") == ([], [said])
        clean, _ = split(path, rule, date_format=["%B %Y", "%d-%b-%y %I.%M.%S.%f %p"])
        assert clean["made"].to_pylist() == [dt.datetime(2025, 3, 16, 13)]

    def test_a_zone_by_its_abbreviation(self):
        path = csv("id,seen\n1,2025-01-14 23:00:00 PST\n2,2025-01-14 09:00:00 PST\n")
        rule, cell = "seen < 2025-01-15T00:00:00Z", "2025-01-14 09:00:00 PST"
        advice = "For cells without one, leave it out of the rule too"
        said = unread(rule, "seen", "a timestamp with an offset", advice, cell)
        assert kept(path, rule) == ([], [said])

    def test_day_first_in_a_frame(self):
        frame = pd.DataFrame({"id": [1, 2], "day": ["31/12/2020", "16/03/2025"]})
        assert kept(frame, "day >= 2025-01-01") == ([2], [])

    def test_an_hour_of_one_digit(self):
        path = csv("id,opens\n1,9:05:00\n2,13:30:00\n3,10:15:00\n")
        assert kept(path, "opens < 12:00:00") == ([1, 3], [])

    def test_dates_without_separators_stay_integers(self):
        clean, said = split(csv("day\n20250314\n20241231\n20250230\n"), "day >= 2025-01-01")
        assert (clean["day"].to_pylist(), said) == ([20250314], [])
        assert "column_types" in refusal(csv("n\n1700000000\n"), "n >= 2025-01-01")

    @pytest.mark.parametrize(
        ("zone", "day"), [("America/New_York", "2025-03-09"), ("Europe/Berlin", "2025-03-30")]
    )
    def test_a_local_time_that_never_existed(self, zone, day):
        path = csv(f"id,seen\n1,{day} 02:30:00\n2,{day} 12:00:00\n")
        assert kept(path, column_types={"seen": pa.timestamp("us", zone)}) == ([2], [])

    def test_a_pattern_that_cannot_be_used(self):
        assert refusal(csv("x\n1\n"), error=ValueError, date_format="%Y-%Q") == (
            'date_format "%Y-%Q" has the unknown directive %Q. The directives are '
            "%Y %y %m %d %j %H %I %M %S %f %b %B %a %A %p %z %Z %%"
        )


class TestTwoColumns:
    def test_strays(self):
        path = csv("id,low,high\n1,100,20\n2,5,30\n3,?,?\n4,7.0,7\n")
        said = [strays("high", "?"), strays("low", "?")]
        assert kept(path, "low <= high") == ([2, 4], said)
        assert kept(path, "low != high") == ([1, 2], said)

    def test_unclear_dates(self):
        path = csv("id,starts,ends\n1,01/02/2025,03/01/2024\n2,12/01/2024,01/02/2025\n")
        assert refusal(path, "starts <= ends") == (
            'rule 0 "starts <= ends": in in.csv, the text column "starts" holds dates such as '
            f"01/02/2025 {ORDER}"
        )
        assert kept(path, "starts <= ends", date_order="mdy") == ([2], [])
        assert kept(path, "starts != ends") == ([1, 2], [])

    def test_a_frame_has_no_sample_to_go_by(self):
        frame = pd.DataFrame({"id": [1, 2, 3], "low": [100, 5, "?"], "high": ["20", "30", "7"]})
        ids, said = kept(frame, "high >= low")
        assert ids == [2]
        assert (
            'rule 0 "high >= low" is broken where the text column "high" or the text column "low" '
            "has a number, date or time and the other has not. Comparing lower() of each goes by "
            'bytes instead. Such a cell is: "?" in the data'
        ) in said

    def test_the_built_in_rule_for_speed(self):
        names = (
            "passenger_count,fare_amount,trip_distance,tpep_pickup_datetime,tpep_dropoff_datetime"
        )
        times = "2025-01-01 08:00,2025-01-01 08:10"
        path = csv(f"{names}\n1,5,2,{times}\n1,5,200,{times}\n1,5,2,2025-01-01 08:00,?\n")
        (_, trash), _ = told(lambda: br.filter.process_batch(pacsv.read_csv(path).to_batches()[0]))
        assert trash["trip_distance"].to_pylist() == [200]

    def test_codes_are_text(self):
        path = csv("id,a,b\n1,007,7\n2,007,007\n3,A1,A1\n")
        assert kept(path, "a = b")[0] == [2, 3]


class TestAmountsAndBooleans:
    def test_dollars(self):
        path = csv('id,price\n1,$4.20\n2,"$1,350.00"\n3,-$1.00\n')
        assert kept(path, "price > 0") == ([1, 2], [])
        assert read(path)["price"].type == pa.string()

    def test_indian_groups(self):
        path = csv('id,price\n1,"2,45,000.00"\n2,"18,500.50"\n')
        assert kept(path, "price > 0", "price IN (245000, 18500.5)") == ([1, 2], [])

    def test_percent(self):
        path = csv("id,share\n1,12%\n2,45.5%\n3,-3%\n")
        holds = f'column "share" holds percentages such as 12% {SCALE}'
        assert refusal(path, "share >= 0") == f'rule 0 "share >= 0": in in.csv, the text {holds}'
        declared = {"column_types": {"share": pa.float64()}}
        assert refusal(path, error=ValueError, **declared) == f"in.csv: {holds}"
        assert read(path, percent="fraction")["share"].to_pylist() == [0.12, 0.455, -0.03]
        assert read(path, percent="points", **declared)["share"].to_pylist() == [12, 45.5, -3]

    def test_t_and_f(self):
        path = csv("id,paid\n1,t\n2,f\n")
        assert kept(path, "paid = true") == ([1], [])
        assert read(path)["paid"].type == pa.string()

    def test_a_stray_among_booleans(self):
        path = csv("id,paid\n1,TRUE\n2,FALSE\n3,TRUE\n4,?\n")
        assert kept(path, "paid != false") == ([1, 3], [strays("paid", "?")])

    def test_the_users_words(self):
        path = csv("paid,other,n\nja,true,1\nnein,false,2\n")
        got = read(path, true_values=["ja", "1"], false_values=["nein"]).to_pydict()
        assert got == {"paid": [True, False], "other": [True, False], "n": [1, 2]}


@pytest.mark.parametrize(
    ("kind", "cells", "values", "options"),
    [
        (pa.bool_(), ["t", "f", "Y", "no", "1.0", "2"], [True, False, True, False, True], {}),
        (pa.date32(), ["20250314", "20250230"], [dt.date(2025, 3, 14)], {"date_order": "ymd"}),
        (pa.date32(), ["14032025"], [dt.date(2025, 3, 14)], {"date_order": "dmy"}),
        (pa.date32(), ["Q 03 2025"], [dt.date(2025, 3, 1)], {"date_format": "Q %m %Y"}),
        (pa.time32("s"), ["9:05", "13:30", "25:00"], [dt.time(9, 5), dt.time(13, 30)], {}),
        (
            pa.time32("s"),
            ["2:30 PM", "9h05"],
            [dt.time(14, 30), dt.time(9, 5)],
            {"date_format": "%Hh%M"},
        ),
        (pa.duration("s"), ["36:00:00", "0:05"], [dt.timedelta(1.5), dt.timedelta(0, 300)], {}),
        (pa.float64(), ["-$1.00", "($1.00)", "4,20 €", "$"], [-1, -1, 4.2], {}),
        (pa.int64(), ["₹2,45,000", "$1.50"], [245000], {}),
        (
            pa.decimal128(6, 2),
            ["1.234 €", "5%"],
            [1234, Decimal("0.05")],
            {"decimal": ",", "percent": "fraction"},
        ),
    ],
)
@pytest.mark.parametrize("source", ["csv", "jsonl", "parquet"])
def test_declared_types_take_the_usual_spellings(source, kind, cells, values, options):
    path = SOURCES[source](cells)
    assert read(path, column_types={"x": kind}, **options)["x"].to_pylist() == values


def as_table(cells):
    return pa.table({"id": range(len(cells)), "x": cells})


def as_lines(cells, wrap=lambda cell: cell):
    lines = (json.dumps({"id": i, "x": wrap(cell)}) + "\n" for i, cell in enumerate(cells))
    return csv("".join(lines), "in.jsonl")


def as_keys(cells):
    for i, cell in enumerate(cells):
        parquet(Path("in", f"n={i:03}", f"x={quote(cell, safe='')}", "a.parquet"), {"id": [i]})
    return Path("in")


SOURCES = {
    "csv": lambda cells: csv("id;x\n" + "".join(f"{i};{x}\n" for i, x in enumerate(cells))),
    "xlsx": lambda cells: workbook([["id", "x"], *enumerate(cells)]),
    "jsonl": as_lines,
    "parquet": lambda cells: parquet(Path("in.parquet"), as_table(cells), row_group_size=2),
    "plain parquet": lambda cells: parquet(
        Path("in.parquet"), as_table(cells), use_dictionary=False
    ),
    "pandas": lambda cells: as_table(cells).to_pandas(),
    "polars": lambda cells: pl.from_arrow(as_table(cells)),
    "categories": lambda cells: as_table(pa.array(cells).dictionary_encode()),
    "keys": as_keys,
    "json field": lambda cells: as_lines(cells, lambda cell: {"y": cell}),
    "field": lambda cells: as_table([{"y": cell} for cell in cells]),
}


@pytest.mark.parametrize("source", SOURCES)
class TestEverySource:
    @staticmethod
    def named(rule, source):
        return rule.replace("x", "x.y") if "field" in source else rule

    @pytest.mark.parametrize(
        ("cells", "rule", "options", "ids"),
        [
            (["2025-03-01", "pending", "1 Jan 2024"], "x >= '2025-01-01'", {}, [0]),
            (["2025-03-01", "pending", "1 Jan 2024"], "NOT 2025-01-01 < x", {}, [2]),
            (["03/04/2025", "04/03/2025", "?"], "x != 2025-04-03", {"date_order": "dmy"}, [1]),
            (["May 2025", "May 2024", "?"], "x > 2025-01-01", {"date_format": "%b %Y"}, [0]),
            (["9:05", "2:30 PM", "noon"], "x < 12:00", {}, [0]),
            (["Y", "N", "?"], "x != false", {}, [0]),
            (["ja", "y", "ja"], "x = true", {"true_values": ["ja"]}, [0, 2]),
            (["1.234", "2,5 €", "?"], "x > 100", {"decimal": ","}, [0]),
            (["12%", "80%", "?"], "x < 0.5", {"percent": "fraction"}, [0]),
            (["-1", "5", "?"], "x < 9", {"null_values": ["-1"]}, [1]),
        ],
    )
    def test_text_is_read_as_what_it_meets(self, source, cells, rule, options, ids):
        assert kept(SOURCES[source](cells), self.named(rule, source), **options)[0] == ids

    @pytest.mark.parametrize(
        ("cell", "rule", "option"),
        [
            ("03/04/2025", "x > 2020-01-01", "date_order"),
            ("1,234", "x > 0", "decimal"),
            ("12%", "x > 0", "percent"),
        ],
    )
    def test_what_is_unclear_is_refused(self, source, cell, rule, option):
        message = refusal(SOURCES[source]([cell]), self.named(rule, source))
        assert f" such as {cell} whose " in message
        assert f"ReadOptions({option}=" in message

    def test_reading_nothing_warns(self, source):
        _, said = kept(SOURCES[source](["soon", "later"]), self.named("x > 2020-01-01", source))
        assert len(said) == 1
        assert 'Such a cell is: "later" in ' in said[0]


def test_the_warning_depends_on_no_setting(rng, tunings):
    cells = rng.choices(["2025-01-01", *(f"week {n}" for n in range(10, 20)), None], k=30_000)
    cells[20_000] = "week 1"
    path, rules, all_said = Path("a.parquet"), ["x >= 2024-01-01"], set()
    with ThreadPoolExecutor(2) as pool:
        calls = [
            lambda: br.filter.validate(path, rules),
            lambda: list(br.filter.filter_batches(path, rules, num_threads=1)),
            lambda: br.filter.filter_files_parallel(path, rules, executor=pool),
        ]
        for _ in tunings():
            for coded, rows in (True, 30_000), (True, 700), (False, 700):
                parquet(path, as_table(cells), use_dictionary=coded, row_group_size=rows)
                all_said |= {tuple(told(call)[1]) for call in calls}
    ((said,),) = all_said
    assert said.endswith('Such a cell is: "week 1" in a.parquet')


class TestPartitionKeys:
    def test_a_date_against_a_key(self):
        days = [dt.date(2026, 1, 2), dt.date(2026, 1, 3)]
        parquet(Path("in/dt=2026-01-02/a.parquet"), {"id": [1, 2], "day": days})
        assert kept(Path("in"), "day = dt") == ([1], [])

    def test_pruning_goes_by_the_options(self):
        as_keys(["1.234", "5", "many"])
        options = br.ReadOptions(decimal=",")
        summary, said = told(
            lambda: br.filter.filter_files_parallel("in", ["x > 100"], read_options=options)
        )
        assert (summary["clean_rows"], summary["trash_rows"]) == (1, 0)
        assert [message.split(". ")[-1] for message in said] == [
            'Such a cell is: "many" in a partition that is pruned'
        ]


class TestRichTypes:
    LEVELS = ("low", "medium", "high")
    RISKS = pd.DataFrame(
        {"id": [1, 2, 3], "risk": pd.Categorical(LEVELS[::-1], LEVELS, ordered=True)}
    )

    def test_ordered_categories(self):
        enum = pl.DataFrame(
            {"id": [1, 2, 3], "risk": pl.Series(self.LEVELS[::-1], dtype=pl.Enum(self.LEVELS))}
        )
        self.RISKS.to_parquet("a.parquet", row_group_size=1)
        self.RISKS.to_feather("a.feather")
        enum.write_parquet("b.parquet")
        enum.write_ipc("b.feather")
        for data in self.RISKS, enum, *sorted(Path().iterdir()):
            assert kept(data, "risk >= 'medium'") == ([1, 2], []), data

    def test_a_written_lake_keeps_the_order(self):
        self.RISKS.to_parquet("a.parquet")
        br.lake.process_and_write_lake("a.parquet", "clean", "trash", rules=["risk != 'medium'"])
        assert kept(Path("clean"), "risk > 'medium'") == ([1], [])

    def test_a_file_that_has_lost_the_order(self):
        self.RISKS.to_parquet("a.parquet", use_dictionary=False)
        assert refusal(Path("a.parquet"), "risk > 'low'") == (
            """rule 0 "risk > 'low'": in a.parquet, the text column "risk" has ordered categories, """
            "but the file does not keep their order. List those that pass with IN"
        )

    def test_a_declared_type_has_no_order(self):
        types = {"risk": pa.dictionary(pa.int32(), pa.string(), ordered=True)}
        assert "does not give their order" in refusal(
            self.RISKS, "risk > 'low'", column_types=types
        )

    def test_categories_without_an_order_are_text(self):
        frame = self.RISKS.assign(risk=self.RISKS["risk"].cat.as_unordered())
        assert kept(frame, "risk >= 'medium'") == ([2], [])

    def test_uuids(self):
        nil = uuid.UUID(int=0)
        table = pa.table(
            {"id": [1, 2], "key": pa.array([nil.bytes, uuid.UUID(int=9).bytes], pa.uuid())}
        )
        for data in table, parquet(Path("a.parquet"), table):
            assert kept(data, f"key != '{nil}'", "key LIKE '%-000000000009'") == ([2], [])
        samples = br.filter.validate("a.parquet", [f"key != '{nil}'"]).samples
        assert samples["values"].to_pylist() == [[("key", str(nil))]]

    def test_the_nulls_of_a_union(self):
        field = {"name": "v", "type": ["null", "long", "string"]}
        with open("a.avro", "wb") as file:
            schema = {"type": "record", "name": "r", "fields": [field]}
            fastavro.writer(file, schema, [{"v": 1}, {"v": None}, {"v": "a"}])
        assert br.filter.validate("a.avro", ["v IS NOT NULL"]).clean_rows == 2

    def test_a_half_float_that_is_infinite_in_a_struct(self):
        halves = pa.array([float("inf")]).cast(pa.float16())
        path = parquet(Path("a.parquet"), {"s": pa.StructArray.from_arrays([halves], ["a"])})
        assert br.filter.validate(path, ["s IS NULL"]).trash_rows == 1
