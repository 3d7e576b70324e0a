"""Runs that earlier releases stored open whole, and go on as they would have."""

import json

import pytest
import released

import mulligan

CASES = [
    pytest.param(f"{release}-{name}.sql.gz", expected, id=f"{release} {name}")
    for release in ["0.5"]
    for name, expected in json.loads((released.FOLDER / f"{release}.json").read_text()).items()
]


@pytest.mark.parametrize(("dump", "expected"), CASES)
def test_it_opens_whole_and_is_left_as_it_is(dump, expected, tmp_path, cli):
    folder = released.restored(tmp_path / "run", dump)
    before = (folder / "run.sqlite").read_bytes()
    assert released.contents(mulligan.load(folder)) == expected["as stored"]
    cli("view", folder, "--out", "page.html", "--limit", 4)
    assert (folder / "run.sqlite").read_bytes() == before


@pytest.mark.parametrize(("dump", "expected"), CASES)
def test_it_resumes_to_the_same_end_and_pays_for_nothing_twice(dump, expected, tmp_path, lab):
    here = str(released.FOLDER.parents[1])
    run = mulligan.load(
        released.restored(tmp_path / "run", dump, lambda s: s.replace("/made", here))
    )
    address = {"base_url": lab.server.url} if run.settings["model"] else {}
    lab.resume(run, released.script, budget_calls=None, **address)
    assert released.contents(run) == expected["resumed"]
    assert len(lab.requests) == expected["resumed"]["calls"] - expected["as stored"]["calls"]


def test_a_saved_memory_of_format_1_opens_whole(tmp_path):
    run = mulligan.run(
        "oddhouse",
        tasks=5,
        trials=1,
        arms="relevant",
        frozen_memory=released.FOLDER / "memory-1.toml",
        out=tmp_path / "run",
    )
    assert {id for episode in run.episodes() for id in episode.recalled} == {1, 2, 3, 4, 5}


def test_a_library_of_format_1_opens_whole(cli):
    listed = cli("lessons", released.FOLDER / "library-1.toml").stdout
    assert listed == (released.FOLDER / "library-1.txt").read_text()
