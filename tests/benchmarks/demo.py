"""Take a small, dirty, made-up taxi lake through its life cycle, or check a target of your own.

python demo.py [TARGET RULE...]
"""

import sys
import tempfile
from pathlib import Path

import basaltic_red as br
import taxi_lake

RULES = [
    "passenger_count > 0",
    "fare_amount >= 2.5",
    "tpep_dropoff_datetime > tpep_pickup_datetime",
]


def life_cycle(root: Path) -> None:
    lake, clean, trash = root / "lake", root / "clean", root / "trash"
    taxi_lake.write_lake(lake, files=3, rows=200_000)
    print("1. Check: the lake is new, so it has no map.")
    print(br.lake.doctor(lake))
    print("\n2. Heal.")
    print(br.lake.doctor(lake, auto_heal=True)["status"])
    print("\n3. Count.")
    print(br.filter.filter_files_parallel(lake, RULES))
    print("\n4. Write clean and trash.")
    print(br.lake.process_and_write_lake(lake, clean, trash, rules=RULES).report)
    print("\n5. Check again: the input is untouched, and the clean lake meets every rule.")
    print(br.lake.doctor(lake)["status"], br.filter.filter_files_parallel(clean, RULES))


def main(arguments: list[str]) -> int:
    if len(arguments) == 1:
        print('Give rules after the target, such as "fare_amount >= 2.5".', file=sys.stderr)
        return 2
    try:
        if arguments:
            print(br.filter.validate(arguments[0], arguments[1:]))
        else:
            with tempfile.TemporaryDirectory() as root:
                life_cycle(Path(root))
    except br.BasalticError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
