"""Directories, globs, partitions and the data root."""

import pytest

import basaltic_red as br
from helpers import counts, parquet, read, text


def lake(root, *rels):
    for rel in rels:
        parquet(root / rel, {"rel": [rel]})
    return root


def listed(target):
    return read(target)["rel"].to_pylist()


def test_files_come_in_byte_order_in_any_case(tmp_path):
    rels = ["B.PARQUET", "_k=1/a.pq", "a-b.parquet", "a.parquet", "a/b.parquet"]
    text(tmp_path / "README.md", "not data")
    assert listed(lake(tmp_path, *reversed(rels))) == rels


def test_one_warning_names_what_is_left_out(tmp_path):
    lake(tmp_path, "a.parquet", "_b.parquet", ".old/c.parquet", "_temporary/d.parquet")
    (tmp_path / "link.parquet").symlink_to("a.parquet")
    (tmp_path / "loop").symlink_to(tmp_path)
    with pytest.warns(
        br.BasalticWarning, match=r": \.old/, _b.parquet, link.parquet, loop$"
    ) as caught:
        assert listed(tmp_path) == ["a.parquet"]
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("pattern", "want"),
    [
        ("*.parquet", ["a1.parquet", "a2.parquet"]),
        ("a[!1].p*", ["a2.parquet"]),
        ("?/*", ["d/b.parquet"]),
        ("**/c.parquet", ["d/e/c.parquet"]),
        ("d/**", ["d/b.parquet", "d/e/c.parquet"]),
        ("x[1]", ["x[1]/f.parquet"]),
        ("x[1]/*", ["x[1]/f.parquet"]),
    ],
)
def test_globs(pattern, want, tmp_path, monkeypatch):
    lake(tmp_path, "a1.parquet", "a2.parquet", "d/b.parquet", "d/e/c.parquet", "x[1]/f.parquet")
    assert listed(tmp_path / pattern) == want
    monkeypatch.chdir(tmp_path)
    assert listed(pattern) == want


@pytest.mark.parametrize("name", ["", "*.csv", "nowhere/*"])
def test_no_data_files(name, tmp_path):
    with pytest.raises(FileNotFoundError, match="no data files"):
        read(tmp_path / name)


def test_iceberg_is_refused_from_within(tmp_path):
    lake(tmp_path, "data/k=1/a.parquet")
    text(tmp_path / "metadata" / "v1.metadata.json", "{}")
    for target in tmp_path, tmp_path / "data" / "k=1":
        with pytest.raises(ValueError, match="Iceberg"):
            read(target)


class TestPartitions:
    @pytest.fixture
    def root(self, tmp_path):
        return lake(
            tmp_path, *(f"year={y}/month={m}/a.parquet" for y in (2025, 2026) for m in ("08", "10"))
        )

    def summary(self, *args):
        return list(br.filter.filter_files_parallel(*args).values())

    def test_a_pruned_branch_is_never_opened(self, root):
        text(root / "year=2025" / "month=08" / "broken.parquet", "junk")
        assert self.summary(root, ["year >= 2026", "rel != x"]) == [2, 1, 2, 2, 0]
        lake(root, "no_keys.parquet")
        assert self.summary(root, [], "year=2026/month=8") == [1, 2, 1, 1, 0]

    def test_other_calls_send_those_rows_to_trash(self, root):
        clean, trash = br.filter.filter_matrix(root, ["year >= 2026 AND month IN (8, 9)"])
        assert (clean.shape, trash.shape) == ((1, 1), (3, 2))
        assert self.summary(root / "*/*/*", ["year >= 2026"]) == [4, 0, 4, 2, 2]
        assert self.summary(root, [br.Rule("year >= 2026", severity="warn")]) == [4, 0, 4, 4, 0]

    def test_pruning_everything_gives_zeros(self, root):
        with pytest.warns(br.BasalticWarning, match="pruned"):
            assert self.summary(root, ["rel != x"], "year=1999") == [0, 2, 0, 0, 0]

    def test_a_filter_on_a_glob_warns(self, root):
        with pytest.warns(br.BasalticWarning, match="no effect"):
            assert self.summary(root / "**", [], "year=2026")[0] == 4

    def test_a_column_is_not_taken_for_text_in_pruning(self, tmp_path):
        parquet(tmp_path / "region=west" / "a.parquet", {"home": ["west", "east"]})
        parquet(tmp_path / "region=east" / "a.parquet", {"home": ["west"]})
        assert self.summary(tmp_path, ["region == home"]) == [2, 0, 3, 1, 2]
        assert self.summary(tmp_path, ["region == west"]) == [1, 1, 2, 2, 0]

    def test_a_key_that_only_pruned_branches_have_is_still_known(self, root):
        lake(root, "no_keys.parquet")
        with pytest.warns(br.BasalticWarning, match="absent"):
            assert self.summary(root, ["year > 2030", "month IS NULL"]) == [1, 2, 1, 0, 1]
        with pytest.raises(br.RuleError, match="mnth"):
            self.summary(root, ["year > 2025", "mnth IS NULL"])

    def test_null_keys_and_precedence(self, tmp_path):
        path = parquet(tmp_path / "k=__HIVE_DEFAULT_PARTITION__" / "x=1" / "a.parquet", {"x": [2]})
        assert counts(path, "k IS NULL", "x == 2") == (1, 0)


@pytest.mark.parametrize(
    "call",
    [
        lambda inside, outside: read(outside / "a.parquet"),
        lambda inside, outside: read(inside / ".." / "root2" / "*"),
        lambda inside, outside: read(inside / "_link"),
        lambda inside, outside: read(outside / "absent.parquet"),
        lambda inside, outside: br.lake.create_map(outside),
        lambda inside, outside: br.lake.load_map(outside),
        lambda inside, outside: br.lake.ingest(inside / "in", inside / "_link" / "new"),
        lambda inside, outside: br.lake.split_file(inside / "in" / "a.parquet", 1, outside, "csv"),
        lambda inside, outside: br.load_rules(outside / "rules.toml"),
        lambda inside, outside: br.graph.generate_er_graph(inside / "in", outside / "er.md"),
        lambda inside, outside: br.sql.execute_sql(f"FROM '{outside}'"),
        lambda inside, outside: br.sql.execute_sql(
            f"FROM read_parquet('{inside}/_link/a.parquet')"
        ),
    ],
)
def test_the_data_root_confines_every_path(call, tmp_path, monkeypatch):
    inside, outside = lake(tmp_path / "root", "in/a.parquet"), lake(tmp_path / "root2", "a.parquet")
    (inside / "_link").symlink_to(outside)
    monkeypatch.setenv("BASALTIC_RED_DATA_ROOT", str(inside))
    assert len(br.sql.execute_sql(f"FROM '{inside}/in'")) == len(read(inside / "in")) == 1
    with pytest.raises(PermissionError, match="Path traversal denied"):
        call(inside, outside)
    assert [path.name for path in outside.iterdir()] == ["a.parquet"]


def test_a_tilde_is_the_home_directory_unless_there_is_such_a_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    parquet(tmp_path / "home" / "in" / "a.parquet", {"x": [1]})
    br.lake.process_and_write_lake("~/in", "~/clean", "~/trash", rules=[])
    assert br.sql.execute_sql("FROM '~/clean'").to_pylist() == [{"x": 1}]
    parquet(tmp_path / "~" / "in" / "a.parquet", {"x": [1, 2]})
    assert counts("~/in") == (2, 0)


def test_a_url_is_not_taken_for_a_local_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = parquet(tmp_path / "a.parquet", {"x": [1]})
    with pytest.raises(FileNotFoundError, match="hdfs://… is a URL, but only local paths and s3"):
        br.lake.process_and_write_lake(path, "hdfs://host/clean", "trash", rules=[])
    assert list(tmp_path.iterdir()) == [path]
