"""The data dictionary and the graph."""

import re

import pyarrow as pa
import pytest

import basaltic_red as br
from gate import Site
from helpers import parquet, text

pytestmark = pytest.mark.usefixtures("in_tmp")


def test_the_data_dictionary(tmp_path):
    fields = [
        pa.field("fare_amount", pa.int8(), False, {"description": "In $"}),
        ("a|<b>\n*c*", pa.string()),
    ]
    parquet(tmp_path / "a.parquet", pa.schema(fields).empty_table())
    markdown = br.dictionary.export_data_dictionary_md("a.parquet", "docs/d.md")
    assert markdown.splitlines() == [
        "| STT | Column Name | Data Type | Nullable | Description |",
        "| --- | --- | --- | --- | --- |",
        r"| 1 | fare_amount | int8 | No | In \$ |",
        r"| 2 | a\|&lt;b&gt;&#10;\*c\* | string | Yes |  |",
    ]
    assert br.MatrixEngine().export_data_dictionary_md("a.parquet", "e.md") == "e.md"
    assert (tmp_path / "e.md").read_text() == (tmp_path / "docs" / "d.md").read_text() == markdown


def test_the_graph(tmp_path):
    text(tmp_path / "users.csv", "id\n1\n")
    parquet(tmp_path / "orders.parquet", {"order_id": [1], "user_id": [1], 'a "}\n```': [1.5]})
    assert br.graph.generate_er_graph(tmp_path, "er.md").splitlines() == [
        "```mermaid",
        "erDiagram",
        "    orders {",
        "        int64 order_id PK",
        "        int64 user_id FK",
        '        double a "a #34;#125;#10;#96;#96;#96;"',
        "    }",
        "    users {",
        "        int64 id PK",
        "    }",
        '    users ||--o{ orders : "user_id"',
        "```",
    ]
    assert (tmp_path / "er.md").read_text() == br.MatrixEngine().generate_er_graph_py(tmp_path)


def test_a_partitioned_table_is_shown_once(tmp_path):
    lake = tmp_path / "lake"
    parquet(lake / "orders" / "day=1" / "a.parquet", {"id": [1], "user_id": [1]})
    parquet(lake / "orders" / "day=2" / "b.parquet", {"id": [2], "user_id": [1], "tip": [0.5]})
    for name in "users/part-0", "users/2025/01/data", "raw/a*b_2025-01", "raw/a*b_2025-02":
        text(lake / f"{name}.csv", "id\n1\n")
    text(lake / "raw" / "q1.csv", "total\n1\n")

    graph = br.graph.generate_er_graph(lake, by_table=True)
    assert re.findall(r"(\w+) \{$", graph, re.MULTILINE) == ["orders", "a_b", "q1", "users"]
    assert (
        "int64 id PK\n        int64 user_id FK\n        double tip\n        string day\n" in graph
    )
    assert graph.count("||--o{") == 1
    assert "    orders {" in br.graph.generate_er_graph(lake / "orders", by_table=True)
    assert br.graph.generate_er_graph(lake).count(" {\n") == 7

    br.MatrixEngine().export_data_dictionary_md(lake, tmp_path / "d.md", by_table=True)
    markdown = (tmp_path / "d.md").read_text()
    assert re.findall(r"^## (.*)", markdown, re.MULTILINE) == ["orders", r"a\*b", "q1", "users"]
    assert markdown.count("| 4 | day | string |") == 1


def test_tables_in_a_list_and_in_types_that_clash(tmp_path):
    paths = [
        parquet(tmp_path / table / f"day={day}" / f"part-{day}.parquet", {"id": [value]})
        for table, day, value in [("a", 1, 1), ("a", 2, 2), ("b", 1, 1), ("b", 2, "two")]
    ]
    for target in tmp_path, paths, [tmp_path / "a", tmp_path / "b"]:
        graph = br.graph.generate_er_graph(target, by_table=True)
        assert re.findall(r"(\w+) \{$", graph, re.MULTILINE) == ["a", "part_1", "part_2"]


def test_the_clean_tables_of_a_contract_are_shown_once(tmp_path):
    users = {"columns": {"id": "int64"}}
    orders = {"columns": {"user_id": "int64", "day": "date"}, "partition_by": "day"}
    site = Site(tmp_path, users=users, orders=orders)
    for i, name in enumerate(["monday.csv", "sub/tuesday.csv"]):
        site.deliver(name, f"id\n{i}\n", "users")
        site.deliver(name, f"user_id,day\n{i},2025-01-0{i + 1}\n", "orders")
    assert site.run().ok
    graph = br.graph.generate_er_graph(tmp_path / "lake", by_table=True)
    assert re.findall(r"(\w+) \{$", graph, re.MULTILINE) == ["orders", "users"], site.files()
    assert "date32 day" in graph
