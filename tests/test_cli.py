"""The command line."""

import json
import shlex
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from basaltic_red._cli import flags as cli_flags
from basaltic_red._cli import main
from helpers import text

# The command prints warnings, which the other tests have raised.
pytestmark = pytest.mark.filterwarnings("always::basaltic_red.BasalticWarning")

CONTRACT = """
version = 1
[table.t]
source = "lake"
clean = "clean"
trash = "trash"
columns = { x = "int64", s = "string" }
rule = ["x > 0"]
"""


@pytest.fixture(autouse=True)
def _lake(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text(tmp_path / "lake" / "a.csv", "x,s\n1,a\n-2,b\n")
    text(tmp_path / "rules.toml", '[[rule]]\nexpression = "x > 0"\n')
    text(tmp_path / "c.toml", CONTRACT)


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status, (out, err) = main(arguments), capsys.readouterr()
        return status, out, err

    return run


def test_check(run, tmp_path):
    assert run("check", "lake", "-r", "x > -9", "-r", "s != c")[::2] == (0, "")
    status, out, _ = run("check", "lake", "--rules", "rules.toml", "--json", "--html", "r.html")
    assert (status, json.loads(out)["trash_rows"]) == (1, 1)
    assert "FAILED" in (tmp_path / "r.html").read_text()


def test_split(run):
    command = "split", "lake", "clean", "trash", "-r", "x > 0", "--incremental"
    assert run(*command)[0] == 1
    assert run(*command) == (0, "1 file up to date. In all 2 rows: 1 clean, 1 trash\n", "")


def test_map_and_doctor(run, tmp_path):
    assert run("doctor", "lake")[0] == 1
    assert run("map", "lake") == (0, "lake/.br_map.bazan\n", "")
    text(tmp_path / "lake" / "b.csv", "x\n1\n")
    assert run("doctor", "lake")[1].splitlines()[1] == "unindexed  b.csv"
    assert [run("doctor", "lake", *flags)[0] for flags in (["--heal"], [])] == [0, 0]


def test_slice_and_sql(run):
    assert run("slice", "lake/a.csv", "--offset", "1") == (0, " x  s\n-2  b\n", "")
    assert run("sql", "SELECT min(s) AS first FROM 'lake'") == (0, "first\na\n", "")


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["check", "lake"],
        ["check", "no", "-r", "x>0"],
        ["check", "lake", "-r", "x >"],
        ["sql", "SELEC"],
        ["slice", "lake", "--limit=-1"],
        ["slice", "lake", "--type", "x=whole"],
    ],
)
def test_a_failure_is_one_line(arguments, run):
    status, out, err = run(*arguments)
    assert (status, out, len(err.splitlines())) == (2, "", 1)


def test_as_a_module_with_a_warning(tmp_path):
    text(tmp_path / "lake" / "_b.csv", "x\n1\n")
    command = [sys.executable, "-m", "basaltic_red", "check", "lake", "-r", "x > 0"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout[:6]) == (1, "FAILED")
    assert done.stderr.startswith("basaltic-red: warning: links")


def test_letters_that_the_terminal_lacks_are_escaped(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    text(tmp_path / "b.csv", "city\nKöln\n")
    command = [sys.executable, "-m", "basaltic_red", "slice", "b.csv"]
    assert subprocess.check_output(command).split() == [b"city", rb"K\xf6ln"]


@pytest.mark.parametrize(
    ("content", "advice", "flags", "counts"),
    [
        ("1,2\n3,4\n", "--no-header keeps", ["--no-header"], (2, 0)),
        ("x,y\n1,1\n2,2\n?,3\n", "--type NAME=TYPE keeps", ["--type", "x=int64"], (2, 1)),
        ("x,y\n1,1\n2,2\n?,3\n", "--type NAME=TYPE keeps", ["--null", "?"], (3, 0)),
        ("x,y\n1,2\n1,2,3\n", '--on-bad-line "trash" sends', ["--on-bad-line", "trash"], (1, 1)),
        (
            "Title\n\nx\ty\n1\t2\n",
            "--skip-rows says",
            ["--skip-rows=2", "--delimiter", r"\t"],
            (1, 0),
        ),
    ],
)
def test_messages_advise_flags_that_help(content, advice, flags, counts, run, tmp_path):
    text(tmp_path / "b.csv", content)
    command = "split", "b.csv", "clean", "trash", "-r", "TRUE", "--json"
    assert advice in run(*command)[2]
    _, out, err = run(*command, *flags)
    assert (json.loads(out)["clean_rows"], json.loads(out)["trash_rows"], err) == (*counts, "")


def test_split_to_one_schema(run, tmp_path):
    text(tmp_path / "lake" / "b.csv", "x\n1.5\n")
    command = "split", "lake", "clean", "trash", "-r", "x > -9"
    assert "Pass --schema" in run(*command)[2]
    assert run(*command, "--schema", "lake")[::2] == (0, "")
    assert pq.read_table("clean").to_pydict() == {"x": [1.0, -2.0, 1.5], "s": ["a", "b", None]}


@pytest.mark.parametrize(
    "flags", [["--e", "utf-8"], ["--date=dmy"], ["--p", "k=1"], ["--s", "Trips"]], ids=" ".join
)
def test_abbreviations_outlive_new_flags(flags, run, tmp_path):
    text(tmp_path / "keyed" / "k=1" / "a.csv", "x\n1\n")
    assert run("check", "keyed", "-r", "x > 0", *flags)[::2] == (0, "")
    assert run("map", "keyed", "--f", "blake3")[0] == 0


@pytest.mark.parametrize("command", [["check", "days"], ["split", "days", "clean", "trash"]])
def test_now(command, run, tmp_path):
    text(tmp_path / "days" / "a.csv", "day\n2025-03-01\n")
    command = [*command, "-r", "max(day) > now() - INTERVAL '2 days'", "--now"]
    assert [run(*command, now)[0] for now in ("2025-03-02", "2025-03-04", "soon")] == [0, 1, 2]
    assert run("check", "days", "-r", "count(*) == 2", "--no")[0] == 0


def test_rule_files_add_up(run, tmp_path):
    text(tmp_path / "lax.toml", '[[rule]]\nexpression = "x > -9"\n')
    files = "--rules", "rules.toml", "--rules", "lax.toml", "--rules", "rules.toml"
    status, out, _ = run("check", "lake", *files, "-r", "s != c", "--json")
    assert status == 1
    assert [rule["name"] for rule in json.loads(out)["rules"]] == ["x > 0", "x > -9", "s != c"]


@pytest.mark.parametrize(
    ("command", "flag", "first", "second"),
    [
        ("check lake -r TRUE", "--on-missing", "null", "skip"),
        ("check lake -r TRUE", "--html", "a.html", "b.html"),
        ("check lake -r TRUE", "--type", "x=int64", "x=double"),
        ("split lake clean trash -r TRUE", "--schema", "lake", "lake/a.csv"),
        ("slice lake", "--limit", "10", "1"),
        ("slice lake", "--columns", "x", "s"),
        ("slice lake", "--delimiter", ",", ";"),
        ("map lake", "--fingerprint", "metadata", "blake3"),
    ],
)
def test_a_flag_is_repeated_only_with_the_same_value(command, flag, first, second, run):
    status, out, err = run(*command.split(), flag, first, f"{flag}={second}")
    assert (status, out) == (2, "")
    assert err.startswith(f"basaltic-red: error: {flag} ")
    assert run(*command.split(), flag, first, flag, first)[::2] == (0, "")


@pytest.mark.parametrize("name", ["x", "a=b", "a=int8", "a[tz=1]", "a=b[", "="])
@pytest.mark.parametrize(
    ("spelled", "kind"),
    {
        "int8": pa.int8(),
        "BIGINT": pa.int64(),
        "varchar": pa.string(),
        "date": pa.date32(),
        "date32[day]": pa.date32(),
        "timestamp": pa.timestamp("us"),
        "timestamp  with time zone": pa.timestamp("us", "UTC"),
        "decimal(10,2)": pa.decimal128(10, 2),
        "decimal128(10, 2)": pa.decimal128(10, 2),
        "NUMERIC(50)": pa.decimal256(50, 0),
        "timestamp[ns]": pa.timestamp("ns"),
        "timestamp[us, tz=UTC]": pa.timestamp("us", "UTC"),
        "timestamp[ms,Europe/Paris]": pa.timestamp("ms", "Europe/Paris"),
        "timestamp[s, tz=-03:30]": pa.timestamp("s", "-03:30"),
    }.items(),
    ids=str,
)
def test_names_of_types(name, spelled, kind):
    args = cli_flags.parse(["slice", "lake", "--type", f"{name}={spelled}"])
    assert cli_flags.read_options(args).column_types == {name: kind}


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ("int64", "not NAME=TYPE"),
        ("=int64", "not NAME=TYPE"),
        ("x=decimal", "such as"),
        ("x=decimal(2,3)", "more digits after the point"),
        ("x=decimal128(39,0)", "precision"),
        ("x=timestamp[us, tz=Mars/Olympus]", "not a time zone"),
        ("x=timestamp[us, tz=]", "such as"),
    ],
)
def test_a_bad_type(given, problem, run):
    status, _, err = run("slice", "lake", "--type", given)
    assert status == 2
    assert problem in err


def test_decimals_and_zoned_timestamps_are_written(run, tmp_path):
    text(tmp_path / "b.csv", "fare,at\n1.10,2026-01-02T03:00:00+01:00\n")
    types = "--type", "fare=decimal(10,2)", "--type", "at=timestamp[ms,Europe/Paris]"
    assert run("split", "b.csv", "clean", "trash", "-r", "fare > 1", *types)[::2] == (0, "")
    (row,) = pq.read_table("clean").to_pylist()
    assert list(map(str, row.values())) == ["1.10", "2026-01-02 03:00:00+01:00"]


def test_values_that_python_lacks_are_printed(run):
    query = "SELECT DATE '20233-01-02' AS d, [DATE '20233-01-02'] AS l, DATE '2023-01-02' AS usual"
    status, out, _ = run("sql", query)
    assert (status, out.split()[3:]) == (0, ["20233-01-02", "[20233-01-02]", "2023-01-02"])


@pytest.mark.parametrize("command", [["split", "lake", "c", "t", "-r", "x > 0"], ["run", "c.toml"]])
def test_what_was_done_is_told_though_its_page_cannot_be_written(command, run):
    status, out, err = run(*command, "--html", "rules.toml/page.html")
    assert (status, out[:6]) == (2, "FAILED")
    assert "rules.toml" in err


def test_status_reads_as_a_run_does(run):
    assert run("status", "c.toml")[1].splitlines()[1].split() == ["t", "0", "0", "0", "never"]
    totals = run("run", "c.toml")[1].partition("Tables\n")[2]
    assert run("status", "c.toml") == (
        0,
        f"{totals}\nTo see what is held and why, use run with --dry-run\n",
        "",
    )


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("check lake/a.csv lake/b.csv -r TRUE", "lake/b.csv. Put quotes around a glob"),
        ("run c.toml --force", "--force. See basaltic-red run --help"),
        ("""sql "SELECT xs FROM 'lake'" """, 'FROM clause! Candidate bindings: "'),
        ("check lake --contract c.toml --table t --on-error skip", "so no flag can"),
    ],
)
def test_a_slip_is_told_with_its_remedy(line, told, run):
    status, out, err = run(*shlex.split(line))
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert told in err


def test_an_empty_name_of_a_rule_file_warns(run):
    warning = "basaltic-red: warning: --rules is empty, so it adds no rule\n"
    assert run("check", "lake", "--rules", "", "-r", "TRUE")[::2] == (0, warning)
