"""The data dictionary and the graph."""

import pyarrow as pa
import pytest

import basaltic_red as br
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
