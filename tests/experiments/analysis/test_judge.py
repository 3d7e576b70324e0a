import json

import pytest
from stored import store_run

from mulligan.agents.evaluators import Never, Paper, Progress, Repeat
from mulligan.experiments.analysis.judge import judge, uncut_episodes
from mulligan.inputs import InputError
from mulligan.memory.records import Episode, Step

EVALUATORS = {"progress": Progress, "paper": Paper, "repeat": Repeat, "none": Never}


def episode(task, actions, outcome, **fields):
    steps = [Step(action, f"You {action}.") for action in actions]
    return Episode(task=task, steps=steps, won=outcome == "won", outcome=outcome, **fields)


EPISODES = [
    episode("cut win", "aab", "won", model="small"),
    episode("the repeat wins", "abb", "won", model="small"),
    episode("loss", "abbcd", "lost", model="large"),
    episode("broken", "aaa", "error", model="large"),
]


@pytest.fixture
def file(tmp_path):
    (tmp_path / "e.jsonl").write_text("\n".join(json.dumps(e.to_dict()) for e in EPISODES))
    return "e.jsonl"


@pytest.mark.parametrize(
    ("name", "cut", "saved"), [("paper", 10, 15), ("repeat", 41, 26), ("progress", 9, 25)]
)
def test_the_documented_figures_on_real_episodes(shared, name, cut, saved):
    episodes, _ = uncut_episodes(sorted(shared.glob("traces/*_models.jsonl")))
    found = judge(episodes, lambda episode: EVALUATORS[name]())
    assert (len(found["cuts"]), found["wins"], found["wins_cut"]) == (2412, 427, cut)
    assert round(100 * found["steps_saved"] / found["lost_steps"]) == saved


def test_a_win_is_cut_only_before_its_last_step(cli, file):
    found = json.loads(cli("judge", file, "--evaluator", "repeat", "--json").stdout)
    assert found["cuts"] == [2, None, 3, None]
    assert [found[key] for key in ("wins", "wins_cut", "lost_steps", "steps_saved")] == [2, 1, 5, 2]
    assert found["by_model"]["large"]["wins_cut_interval"] is None


def test_progress_shows_its_trade_off(cli, file):
    out = cli("judge", file, "--patience", 1).stdout
    assert "By patience" in out
    assert "at patience 1 would have cut 1 of 2 wins" in out


def test_an_evaluator_of_your_own_cannot_see_the_ending(cli, file, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from mulligan.memory.records import Verdict\n"
        "class Peek:\n"
        "    def evaluate(self, episode):\n"
        "        assert not episode.won and episode.outcome is None\n"
        "        return Verdict('stall') if len(episode.steps) == 4 else 'a note'\n"
    )
    found = json.loads(cli("judge", file, "--evaluator", "mine.py:Peek", "--json").stdout)
    assert found["cuts"] == [None, None, 4, None]


def test_episodes_that_were_cut_are_refused(tmp_path):
    store_run(tmp_path / "run", [*EPISODES, episode("t", "aa", "loop", max_steps=9)])
    with pytest.raises(InputError, match=r"1 of these 5 .* --evaluator none"):
        uncut_episodes([tmp_path / "run"])


def test_only_uncut_arms_are_replayed_and_a_shared_trial_counts_once(tmp_path):
    arms = {"a": {"evaluator": "none"}, "b": {"evaluator": "none"}, "c": {"evaluator": "paper"}}
    episodes = [episode("t", "aab", "won", arm="a"), episode("t", "aa", "loop", arm="c")]
    episodes.append(episode("t", "aab", "won", arm="b", shared_from="a"))
    store_run(tmp_path / "run", episodes, arms=arms)
    episodes, [note] = uncut_episodes([tmp_path / "run"])
    found = judge(episodes, lambda episode: EVALUATORS["repeat"]())
    assert (found["wins"], found["cuts"]) == (1, [2, 2])
    assert note.endswith("a, b.")
