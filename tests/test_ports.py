"""A dbt schema.yml and a pandera schema, ported whole as docs/equivalents.md says."""

import duckdb
import pandas as pd
import pytest

import basaltic_red as br
from helpers import text

pytestmark = pytest.mark.usefixtures("in_tmp")

# The contract has a rule for each test of these models:
#
# - name: customers
#   columns:
#     - {name: id, tests: [unique, not_null]}
#     - name: email
#       tests:
#         - unique: {config: {where: "active"}}
#         - dbt_utils.not_empty_string: {config: {severity: warn}}
# - name: orders
#   tests:
#     - dbt_utils.unique_combination_of_columns: {combination_of_columns: [id, line]}
#     - dbt_utils.expression_is_true: {expression: "paid <= amount"}
#     - dbt_utils.recency: {field: day, datepart: day, interval: 2}
#   columns:
#     - {name: customer, tests: [relationships: {to: ref('customers'), field: id}]}
#     - {name: status, tests: [accepted_values: {values: [placed, shipped]}]}
#     - {name: paid, tests: [not_null: {config: {where: "status = 'shipped'", error_if: ">1"}}]}
#     - {name: amount, tests: [dbt_utils.accepted_range: {min_value: 0, max_value: 500}]}
DBT = """
version = 1

[table.customers]
source = "customers.csv"
clean = "lake/customers"
trash = "trash/customers"
tolerance = 1
columns = { n = "int64", id = { type = "int64", required = true }, email = "text", active = "bool" }
rule = [
  { name = "unique", expression = "UNIQUE (id)" },
  { name = "unique where", expression = "UNIQUE (CASE WHEN active THEN email END)" },
  { name = "not empty", expression = "trim(email) != ''", allow_null = true, severity = "warn" },
]

[table.orders]
source = "orders.csv"
clean = "lake/orders"
trash = "trash/orders"
tolerance = 1
columns = { n = "int64", id = "int64", line = "int64", customer = "int64", status = "text", amount = "double", paid = "double", day = "date" }
rule = [
  { name = "combination", expression = "UNIQUE (coalesce(id, 0), id IS NULL, coalesce(line, 0), line IS NULL)" },
  { name = "expression", expression = "paid <= amount", allow_null = true },
  { name = "recency", expression = "max(day) >= now() - INTERVAL '2 days'" },
  { name = "relationships", expression = "customer IN (SELECT id FROM customers)", allow_null = true },
  { name = "accepted", expression = "status IN ('placed', 'shipped')", allow_null = true },
  { name = "error_if", expression = "count_if(status = 'shipped' AND paid IS NULL) <= 1" },
  { name = "range", expression = "amount BETWEEN 0 AND 500", allow_null = true },
]
"""
CUSTOMERS = """n,id,email,active
0,1,a@x,true
1,2,a@x,false
2,3,b@x,true
3,4,b@x,true
4,5,,true
5,6,,true
6,7,c@x,
7,7,d@x,true
8,,e@x,true
9,,f@x,true
10,8," ",true
"""
ORDERS = """n,id,line,customer,status,amount,paid,day
0,1,1,1,placed,10,10,2025-01-01
1,1,2,,,,5,
2,2,,1,placed,10,,2025-01-09
3,2,,1,placed,10,,2025-01-01
4,2,0,1,shipped,500,,2025-01-01
5,3,1,404,lost,10,11,2025-01-01
6,4,1,1,placed,-1,,2025-01-01
7,5,1,7,placed,10,10,2025-01-01
"""
# What each test asks of the warehouse, as the condition of the rows that are to blame.
BLAMED = {
    "customers": {
        "id is required": "id IS NULL",
        "unique": "id IS NOT NULL QUALIFY count(*) OVER (PARTITION BY id) > 1",
        "unique where": "active AND email IS NOT NULL QUALIFY count(*) OVER (PARTITION BY email) > 1",
    },
    "orders": {
        "combination": "TRUE QUALIFY count(*) OVER (PARTITION BY id, line) > 1",
        "expression": "NOT (paid <= amount)",
        "relationships": "customer IS NOT NULL AND NOT EXISTS (FROM 'customers.csv' c WHERE c.id = customer)",
        "accepted": "status NOT IN ('placed', 'shipped')",
        "range": "NOT amount >= 0 OR NOT amount <= 500",
    },
}


def rows_by_rule(trash):
    found = {}
    for row in br.filter.explain(trash).to_pylist():
        for rule in row["audit_reasons"]:
            found.setdefault(rule, set()).add(row["n"])
    return found


def blamed_by_dbt(table):
    return {
        rule: {n for (n,) in duckdb.sql(f"SELECT n FROM '{table}.csv' WHERE {where}").fetchall()}
        for rule, where in BLAMED[table].items()
    }


def test_dbt(tmp_path):
    text(tmp_path / "customers.csv", CUSTOMERS)
    text(tmp_path / "orders.csv", ORDERS)
    contract = br.load_contract(text(tmp_path / "contract.toml", DBT))
    run = contract.run(now="2025-01-10T12:00")
    assert run.ok
    assert run.reports["customers"].rules["failed"][2].as_py() == 1  # It only warns.

    assert rows_by_rule("trash/customers") == blamed_by_dbt("customers")
    wanted = blamed_by_dbt("orders")
    wanted["relationships"].add(7)  # Its customer is in trash here, and still in dbt's model.
    assert rows_by_rule("trash/orders") == wanted

    late = text(tmp_path / "late.csv", ORDERS + "8,6,1,1,shipped,1,,2025-01-01\n")
    report = contract.check("orders", late, now="2025-01-11T12:00")
    assert report.aggregates["ok"].to_pylist() == [False, False]


# DataFrameSchema(
#     {
#         "n": Column(int),
#         "id": Column("Int64", unique=True),
#         "sku": Column(str, Check.str_matches(r"[A-Z]{2}-\d+")),
#         "store": Column(str, nullable=True),
#         "status": Column(str, Check.isin(["new", "paid"])),
#         "qty": Column("Int64", Check.in_range(1, 100)),
#         "price": Column(float, [Check.gt(0), Check.lt(1000, raise_warning=True)], nullable=True),
#         "cost": Column(float, nullable=True),
#     },
#     checks=Check(lambda d: ~(d.cost > d.price)), unique=["sku", "store"], coerce=True, strict=True,
# )
PANDERA = r"""
version = 1

[table.sales]
source = "sales.csv"
clean = "lake/sales"
trash = "trash/sales"
rule = [
  { name = "field_uniqueness", expression = "UNIQUE (id)" },
  { name = "multiple_fields_uniqueness", expression = "UNIQUE (sku, coalesce(store, ''), store IS NULL)" },
  { name = "str_matches", expression = '''sku MATCHES '^[A-Z]{2}-\d+' ''', allow_null = true },
  { name = "isin", expression = "status IN ('new', 'paid')", allow_null = true },
  { name = "in_range", expression = "qty BETWEEN 1 AND 100", allow_null = true },
  { name = "greater_than", expression = "price > 0", allow_null = true },
  { name = "less_than", expression = "price < 1000", allow_null = true, severity = "warn" },
  { name = "lambda", expression = "(cost > price) IS NOT TRUE" },
]

[table.sales.columns]
n = "int64"
id = { type = "int64", required = true }
sku = { type = "string", required = true }
store = "string"
status = { type = "string", required = true }
qty = { type = "int64", required = true }
price = "double"
cost = "double"
"""
SALES = """n,id,sku,store,status,qty,price,cost
0,1,AB-1,s1,new,1,9.5,5
1,2,AB-2x,s1,new,2,,5
2,3,xAB-3,s1,new,2,5,
3,4,AB-4,s1,lost,0,5,5
4,5,AB-5,s1,,2,-1,5
5,6,AB-6,s1,new,2,5,5
6,6,AB-7,s1,new,2,5,5
7,7,AB-8,s1,new,2,5,5
8,7,AB-9,s1,lost,2,5,5
9,8,AB-10,,new,2,5,5
10,9,AB-10,,new,2,5,5
11,,AB-11,s1,new,2,5,5
12,10,AB-12,s1,new,2,NaN,5
13,11,AB-13,s2,paid,100,2000,5
"""
# The failure_cases of pandera 0.37 on pandas, with not_nullable under the names that it has here.
FAILURE_CASES = {
    "field_uniqueness": {5, 6, 7, 8},
    "multiple_fields_uniqueness": {9, 10},
    "str_matches": {2},
    "isin": {3, 8},
    "in_range": {3},
    "greater_than": {4},
    "lambda": {4},
    "id is required": {11},
    "status is required": {4},
}


def test_pandera(tmp_path):
    path = text(tmp_path / "sales.csv", SALES)
    contract = br.load_contract(text(tmp_path / "contract.toml", PANDERA))

    # Row 8 breaks another rule, so it does not cost row 7 its place.
    wanted = FAILURE_CASES | {"field_uniqueness": {5, 6}}
    assert rows_by_rule(contract.filter("sales", pd.read_csv(path)).trash) == wanted
    # Only in a pandas frame is NaN a null.
    wanted |= {"greater_than": {4, 12}, "less_than": {12}}
    assert rows_by_rule(contract.filter("sales", path).trash) == wanted
