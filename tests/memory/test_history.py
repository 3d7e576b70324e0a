"""The arm `history`: every episode, a prompt that grows at its end, and a file that stays small."""

import itertools

import pytest
from caching import CachingServer
from endpoint import text_of, wander
from keepers import Keeper
from lab import exported, in_turn

import mulligan

STREAM = {"protocol": "stream", "trials": 1, "arms": "history"}


def test_it_gives_every_episode_with_its_losses_ahead_of_the_objective(lab):
    run = lab.run(in_turn("Action: open blue", "Action: open red"), **STREAM)
    first, *_, last = run.episodes()
    assert [("was won" in text, "A pit" in text) for text in last.lessons] == [
        (False, True),
        *[(True, False)] * 2,
    ]
    assert first.intro in last.lessons[0]
    for before, after in itertools.pairwise(map(text_of, lab.requests[1:])):
        assert after.startswith(before[: before.rindex("</lesson>")])
    assert (len(lab.requests), last.dropped) == (4, 0)


def test_a_full_history_loses_its_oldest_in_rare_cuts_that_are_counted(lab):
    stage = [{"tasks": "attic", "passes": 40}]
    run = lab.run(in_turn("Action: open blue"), **STREAM, stage=stage, window_tokens=1000)
    episodes = list(run.episodes())[1:]
    size = mulligan.Entry(0, episodes[0].lessons[0]).tokens
    for episode in episodes:
        assert episode.recalled[-1] == episode.position - 1
        assert len(episode.lessons) * size <= 1000
        assert episode.dropped == (episode.recalled[0] - 1) * size
    assert 2 < len({episode.recalled[0] for episode in episodes}) < 7
    report, cut = run.report(), sum(episode.dropped > 0 for episode in episodes)
    assert report["arms"]["history"]["memory"]["episodes_cut"] == cut
    assert any(f"{cut} in history" in note for note in report["notes"])


@pytest.mark.parametrize("new_rule", [False, True])
def test_each_episode_reads_the_history_before_it_from_the_cache(lab, new_rule):
    server = CachingServer(wander, new_rule)
    run = lab.run(server, "oddhouse", **STREAM, tasks=40, max_steps=1)
    usage = run.exchanges(next(run.episodes(position=40)))[0].reply.usage
    assert usage.cached > 0.85 * usage.input


@pytest.mark.slow
@pytest.mark.parametrize("api", ["chat", "responses"])
def test_its_file_grows_in_proportion_and_gives_back_all_that_was_sent(lab, cli, api):
    def size(tasks):
        lab.last = lab.run(wander, "oddhouse", **STREAM, tasks=tasks, max_steps=2, api=api)
        return (lab.last.folder / "run.sqlite").stat().st_size

    assert 4.4 * size(20) > size(80)
    last = next(lab.last.episodes(position=80))
    assert last.recalled == list(range(1, 80))
    assert [x.sent for x in lab.last.exchanges(last)] == lab.server.bodies[-2:]
    cli("verify", lab.last.folder)


def test_a_long_history_resumes_forks_and_imports_whole(cli, tmp_path):
    settings = STREAM | {"model": Keeper, "tasks": 30, "max_steps": 3}
    whole = mulligan.run("oddhouse", **settings, out=tmp_path / "a")
    mulligan.run("oddhouse", **settings, out=tmp_path / "b", budget_calls=70)
    run = mulligan.resume(tmp_path / "b", budget_calls=None, model=Keeper)
    assert exported(run) == exported(whole)
    (tmp_path / "b.jsonl").write_text(cli("export", "b").stdout)
    cli("import", "b.jsonl", "--out", "c")
    last = next(run.episodes(position=30))
    run.fork(last, step=0, times=1, model=Keeper)
    for same in (next(run.forks()), next(mulligan.load(tmp_path / "c").episodes(position=30))):
        assert (same.lessons, same.recalled) == (last.lessons, list(range(1, 30)))
