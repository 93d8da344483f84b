"""A limit that leaves the library no room is an error, and not the end of Python."""

import pytest

from helpers import run_python

CODE = """
    import resource
    limit, used, forked, *rooms = sys.argv[1:]
    limit, table = getattr(resource, limit), pa.table({"x": [1]})
    if forked == "True":
        br.build_info()
        if os.fork():
            sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for room in rooms:
        kilobytes = int(open("/proc/self/status").read().split(used + ":")[1].split()[0])
        resource.setrlimit(limit, ((kilobytes << 10) + (int(room) << 20), resource.RLIM_INFINITY))
        try:
            print(len(br.filter.filter_table(table, ["x > 0"]).clean))
        except MemoryError as error:
            print("refused" if isinstance(error, br.BasalticError) else error)
"""


@pytest.mark.parametrize("forked", [False, True])
@pytest.mark.parametrize(
    ("limit", "used", "rooms"),
    [("RLIMIT_AS", "VmSize", [20, 670, 1280, 1450]), ("RLIMIT_DATA", "VmData", [5, 40, 90, 150])],
)
def test_too_low_a_limit_is_refused_until_it_is_raised(limit, used, rooms, forked):
    assert run_python(CODE, limit, used, forked, *rooms).split() == ["refused"] * 3 + ["1"]
