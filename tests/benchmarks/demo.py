"""Run a few nights of a gate on made-up orders, or check a target of your own.

python demo.py [TARGET RULE...]
"""

import contextlib
import random
import shlex
import sys
import tempfile
from pathlib import Path

import basaltic_red as br
from basaltic_red._cli import main as command_line

CONTRACT = """\
version = 1

[table.customers]
source = "landing/customers"
clean = "lake/customers"
trash = "quarantine/customers"
columns = { id = "int64", email = { type = "string", sensitive = true } }
rule = ["UNIQUE (id) KEEP LAST"]

[table.orders]
source = "landing/orders"
clean = "lake/orders"
trash = "quarantine/orders"
partition_by = ["day"]
tolerance = 0.05
columns = { id = "int64", customer = "int64", day = "date", amount = "decimal(10,2)" }
rule = [
    { name = "positive amount", expression = "amount > 0" },
    { name = "known customer", expression = "customer IN (SELECT id FROM customers)" },
    { name = "latest", expression = "UNIQUE (id) KEEP LAST" },
]
"""


def deliver(path: str, header: str, rows: list[tuple[object, ...]]) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows), ""]))


def customers(day: int, ids: range) -> None:
    deliver(f"landing/customers/{day:02}.csv", "id,email", [(i, f"{i}@example.com") for i in ids])


def orders(day: int, *, count: int = 1000, known: int = 500, negative: float = 0.01) -> None:
    """A few rows of each night correct those of the night before."""
    rng = random.Random(day)
    signs = [-1 if rng.random() < negative else 1 for _ in range(count)]
    rows = [
        (
            990 * day + i,
            rng.randrange(known),
            f"2026-03-{day:02}",
            sign * rng.randrange(1, 9999) / 100,
        )
        for i, sign in enumerate(signs)
    ]
    deliver(f"landing/orders/{day:02}.csv", "id,customer,day,amount", rows)


def show(story: str, command: str) -> None:
    print(f"\n== {story}\n$ basaltic-red {command}\n", flush=True)
    command_line(shlex.split(command))


def nights() -> None:
    Path("contract.toml").write_text(CONTRACT)
    print(f"== The contract\n\n{CONTRACT}", end="")

    customers(1, range(500))
    orders(1)
    show("Night 1: a few bad rows go to trash", "run contract.toml --now 2026-03-02")
    orders(2, negative=0.4)
    show("Night 2: many signs are flipped", "run contract.toml --now 2026-03-03")
    orders(3, known=600)
    show("Night 3: new customers are late", "run contract.toml --now 2026-03-04")

    customers(4, range(500, 600))
    Path("landing/orders/02.csv").unlink()  # What is held has been kept.
    contract = br.load_contract("contract.toml")
    contract.run(now="2026-03-05")
    show(
        "The customers have come, which has let night 3 in. Night 2 takes a decision",
        "resolve contract.toml orders 02.csv publish",
    )
    show(
        "The quarantine is mended",
        "replay contract.toml orders --set amount=-amount --where 'amount < 0'",
    )
    Path("landing/orders/03-again.csv").write_bytes(Path("landing/orders/03.csv").read_bytes())
    show("Night 5: a file is sent twice", "run contract.toml --now 2026-03-06")
    show("Night 6: nothing is new", "run contract.toml --now 2026-03-07")

    print("\n== The lake is plain Parquet, and meets its rules")
    br.lake.create_map("lake/orders")
    counts = br.filter.filter_files_parallel("lake/orders", ["amount > 0", "UNIQUE (id)"])
    print(br.lake.doctor("lake/orders")["status"], counts)


def main(arguments: list[str]) -> int:
    if len(arguments) == 1:
        print('Give rules after the target, such as "fare_amount >= 2.5".', file=sys.stderr)
        return 2
    try:
        if arguments:
            print(br.filter.validate(arguments[0], arguments[1:]))
        else:
            with tempfile.TemporaryDirectory() as root, contextlib.chdir(root):
                nights()
    except br.BasalticError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
