"""The same bytes under another path, and other bytes under the same path."""

import pytest

from gate import BAD, GOOD, OTHER, POSITIVE_X, Site, reasons


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, t=POSITIVE_X)


def test_a_duplicate_shares_the_fate_of_its_original(site):
    for file, content in {"a.csv": GOOD, "b.csv": GOOD, "c.csv": BAD, "d.csv": BAD}.items():
        site.deliver(file, content)
    assert [outcome for _, outcome in site.outcomes()] == [
        "published",
        "duplicate",
        "held",
        "duplicate",
    ]
    assert (
        site.contract.resolve("t", "c.csv", "drop").deliveries["outcome"].to_pylist()
        == ["dropped"] * 2
    )
    assert (site.outcomes(), site.clean()) == ([], [1, 2])


def test_the_same_bytes_under_other_keys_are_no_duplicate(site):
    site.deliver("id=1/a.csv", "x\n1\n")
    site.deliver("id=2/a.csv", "x\n1\n")
    site.deliver("id=2/b.csv", "x\n1\n")
    assert [outcome for _, outcome in site.outcomes()] == ["published", "published", "duplicate"]


def test_a_duplicate_is_judged_afresh_when_its_original_is_replaced(site):
    site.change(on_redelivery="replace")
    site.deliver("latest.csv", GOOD)
    site.deliver("z-january.csv", GOOD)
    site.run()
    site.empty_landing()
    site.deliver("latest.csv", OTHER)
    assert site.outcomes() == [("latest.csv", "published"), ("z-january.csv", "published")]
    assert site.clean() == [1, 2, 3]


def test_a_duplicate_can_come_to_be_held(site):
    site.change(on_redelivery="replace")
    site.deliver("a.csv", BAD)
    site.deliver("b.csv", BAD)
    site.run()
    site.deliver("a.csv", GOOD)
    assert site.outcomes() == [("a.csv", "published"), ("b.csv", "held")]
    assert (site.outcomes(), site.held()) == ([("b.csv", "held")], [BAD.encode()])


def test_an_excluded_duplicate_is_held_when_its_original_is_replaced(site):
    site.deliver("a.csv", GOOD)
    site.deliver("copy.csv", GOOD)
    site.run()
    site.change(on_redelivery="replace", exclude="copy.*")
    site.deliver("a.csv", OTHER)
    assert "exclude now leaves it out" in reasons(site.run())
    assert site.clean() == [3]
    site.change(exclude="*.md5")
    assert (site.outcomes(), site.clean()) == ([("copy.csv", "published")], [1, 2, 3])


@pytest.mark.parametrize(
    ("action", "ids"), [("replace", [3]), ("append", [1, 2, 3]), ("drop", [1, 2])]
)
def test_a_redelivery_waits_for_a_word(site, action, ids):
    site.deliver("a.csv", GOOD)
    site.run()
    site.deliver("a.csv", OTHER)
    assert 'may be a correction or the next export. Use resolve with "replace"' in reasons(
        site.run()
    )
    with pytest.raises(ValueError, match="Say replace or append"):
        site.contract.resolve("t", "a.csv", "publish")
    site.contract.resolve("t", "a.csv", action)
    assert (site.outcomes(), site.clean()) == ([], ids)


def test_a_replacement_that_is_held_removes_nothing(site):
    site.change(on_redelivery="replace")
    for content, ids, held in (GOOD, [1, 2], []), (BAD, [1, 2], [BAD.encode()]), (OTHER, [3], []):
        site.deliver("a.csv", content)
        site.run()
        assert (site.clean(), site.held()) == (ids, held)
    outcomes = site.contract.history().group_by(["run", "outcome"], use_threads=False).aggregate([])
    assert outcomes["outcome"].to_pylist() == ["published", "held", "published", "replaced"]


def test_a_file_that_has_grown_is_not_appended(site):
    site.change(on_redelivery="append")
    for content, outcome in (OTHER, "published"), (GOOD, "published"), (GOOD + "4,4\n", "held"):
        site.deliver("a.csv", content)
        assert site.outcomes() == [("a.csv", outcome)]
    assert "starts with the same bytes as version 2" in reasons(site.run())
    site.contract.resolve("t", "a.csv", "replace")
    assert site.clean() == [1, 2, 3, 4]


@pytest.mark.parametrize("on_redelivery", ["hold", "append"])
@pytest.mark.parametrize("at_once", [False, True])
def test_a_stump_whose_whole_file_has_come_is_to_be_dropped(site, on_redelivery, at_once):
    site.change(on_redelivery=on_redelivery)
    site.deliver("a.csv", GOOD + "3")
    site.run()
    site.deliver("a.csv", GOOD + "3,3\n")
    if at_once:  # The stump is judged again in the run that publishes the whole.
        site.change(tolerance=0.1)
    for run in site.run(), site.run():
        assert "version 2 of its path has been published since" in reasons(run)
        assert 'resolve with "drop" or "replace" or "append"' in reasons(run)
    site.change(tolerance=0.2)
    assert reasons(site.run()).count("published since") == 1
    site.contract.resolve("t", "a.csv", "drop")
    assert (site.run().ok, site.clean()) == (True, [1, 2, 3])


def test_a_held_version_becomes_a_redelivery_once_the_one_before_is_published(site):
    for content in BAD, BAD + "7,7\n":
        site.deliver("a.csv", content)
        site.run()
    site.contract.resolve("t", "a.csv", "publish", version=1)
    assert 'resolve with "replace" or "append" or "drop"' in reasons(site.run())


def test_several_held_versions_stand_side_by_side(site):
    for content in BAD, BAD + "7,7\n":
        site.deliver("a.csv", content)
        site.run()
    with pytest.raises(ValueError, match=r"pick one with version=.*\(version 2\)"):
        site.contract.resolve("t", "a.csv", "drop")
    with pytest.raises(ValueError, match="nothing to replace"):
        site.contract.resolve("t", "a.csv", "replace", version=2)
    with pytest.raises(ValueError, match="holds no such delivery as b.csv"):
        site.contract.resolve("t", "b.csv", "drop")
    assert "1 delivery still held" in str(site.contract.resolve("t", "a.csv", "publish", version=2))
    assert (site.clean(), site.held()) == ([7, 9], [BAD.encode()])


def test_a_file_that_has_grown_replaces_the_version_that_it_grew_from(site):
    site.change(on_redelivery="append")
    for content in GOOD, OTHER, GOOD + "4,4\n":
        site.deliver("a.csv", content)
        site.run()
    site.contract.resolve("t", "a.csv", "replace")
    assert site.clean() == [1, 2, 3, 4]
