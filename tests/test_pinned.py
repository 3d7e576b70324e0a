"""The same settings give the same episodes and the same requests as in every earlier release."""

import gzip
import json
import sqlite3

import pinned
import pytest

import mulligan

EXPECTED = json.loads(pinned.FILE.read_text())


@pytest.mark.parametrize("name", pinned.RUNS)
def test_a_run_gives_its_pinned_episodes_and_requests(name, tmp_path):
    assert pinned.play(pinned.RUNS[name], tmp_path) == EXPECTED[name]


@pytest.mark.parametrize("workers", [1, 32])
def test_batches_are_shown_in_the_pinned_order_for_any_number_of_workers(workers, tmp_path):
    assert pinned.play(pinned.RUNS["memories"], tmp_path, workers=workers) == EXPECTED["memories"]


def test_a_run_that_the_first_release_left_half_way_ends_as_it_would_have(lab, tmp_path):
    db = sqlite3.connect(tmp_path / "run.sqlite")
    db.executescript(
        gzip.decompress(pinned.FILE.with_name("half-way.sql.gz").read_bytes()).decode()
    )
    db.close()
    run = lab.resume(mulligan.load(tmp_path), pinned.script, base_url=lab.server.url)
    assert ("budget" in run.stopped, lab.requests) == (True, [])
    run = lab.resume(run, budget_calls=None)
    assert (run.stopped, pinned.digests(run, lab.requests)) == (
        None,
        EXPECTED["the rest of half-way"],
    )
