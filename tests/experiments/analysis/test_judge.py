import json

import pytest
from scipy.stats import binomtest
from stored import store_run

from mulligan.agents.evaluators import Never, Paper, Progress, Repeat
from mulligan.experiments.analysis.stats import upper_bound
from mulligan.experiments.causes.judge import Judgement
from mulligan.inputs import InputError
from mulligan.records import Episode, Step

EVALUATORS = {"progress": lambda: Progress(10), "paper": Paper, "repeat": Repeat, "none": Never}


def episode(task, actions, outcome, **fields):
    steps = [Step(action, f"You {action}.") for action in actions]
    return Episode(task=task, steps=steps, won=outcome == "won", outcome=outcome, **fields)


EPISODES = [
    episode("cut win", "aab", "won", model="small"),
    episode("the repeat wins", "abb", "won", model="small"),
    episode("loss", "abbcd", "lost", model="large"),
    episode("broken", "aaa", "error", model="large"),
]


def judged(sources, evaluator):
    return vars(Judgement(sources, evaluator, None, None, {}))


@pytest.fixture
def file(tmp_path):
    (tmp_path / "e.jsonl").write_text("\n".join(json.dumps(e.to_dict()) for e in EPISODES))
    return "e.jsonl"


@pytest.mark.parametrize(
    ("name", "cut", "saved"), [("paper", 10, 15), ("repeat", 41, 26), ("progress", 9, 25)]
)
@pytest.mark.slow
def test_the_documented_figures_on_real_episodes(shared, name, cut, saved):
    found = judged(sorted(shared.glob("traces/*_models.jsonl")), name)
    assert (len(found["cuts"]), found["wins"], found["wins_cut"]) == (2412, 427, cut)
    assert round(100 * found["steps_saved"] / found["lost_steps"]) == saved


@pytest.mark.slow
def test_the_default_on_other_games_and_on_alfworld(shared, cli):
    def judged(name):
        return json.loads(cli("judge", shared / f"traces/{name}.jsonl", "--json").stdout)

    others = [judged(name) for name in ("textworld", "babyai", "pddl")]
    assert all(found["wins_cut"] <= 0.04 * found["wins"] for found in others)
    assert sum(f["steps_saved"] for f in others) >= 0.2 * sum(f["lost_steps"] for f in others)
    assert (others[0]["patience"], judged("small_models")["patience"]) == (None, 10)


@pytest.mark.parametrize(
    ("dawdlers", "wins", "patience", "more"), [(0, 100, None, 49), (1, 149, 6, 0), (1, 236, 3, 0)]
)
def test_a_risk_picks_the_lowest_patience_that_is_sure_to_meet_it(
    cli, tmp_path, dawdlers, wins, patience, more
):
    # Each win wastes two steps, or five. At 2%, no cut needs 149 wins, and one cut 236.
    actions = ["aaaaaab"] * dawdlers + ["aaab"] * (wins - dawdlers)
    store_run(tmp_path / "run", [episode(str(n), a, "won") for n, a in enumerate(actions)])
    found = json.loads(cli("judge", "run", "--risk", 0.02, "--json").stdout)
    assert (found["patience"], found["more_wins_needed"]) == (patience, more)


def test_the_bound_on_wins_cut_allows_for_cuts_that_come_from_one_task():
    spread = [(1, 10)] * 5 + [(0, 10)] * 45
    exact = binomtest(5, 500, alternative="less").proportion_ci().high
    assert upper_bound(spread) == pytest.approx(exact)
    assert upper_bound([(5, 10)] + [(0, 10)] * 49) > 1.5 * exact


def test_a_risk_is_a_share(cli, file):
    assert "give 0.02" in cli("judge", file, "--risk", 2, status=2).stderr
    assert "147 more wins" in cli("judge", file, "--risk", 0.02).stdout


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
        "from mulligan.records import Verdict\n"
        "class Peek:\n"
        "    def evaluate(self, episode):\n"
        "        assert not episode.won and episode.outcome is None\n"
        "        return Verdict('stall') if len(episode.steps) == 4 else 'a note'\n"
    )
    found = json.loads(cli("judge", file, "--evaluator", "mine.py:Peek", "--json").stdout)
    assert found["cuts"] == [None, None, 4, None]


def test_episodes_that_were_cut_are_refused(tmp_path):
    store_run(tmp_path / "run", [*EPISODES, episode("t", "aa", "loop", max_steps=9)])
    with pytest.raises(InputError, match=r"1 of these 5 .* no --evaluator"):
        judged([tmp_path / "run"], "progress")


def test_only_uncut_arms_are_replayed_and_a_shared_trial_counts_once(tmp_path):
    arms = {"a": {"evaluator": "none"}, "b": {"evaluator": "none"}, "c": {"evaluator": "paper"}}
    episodes = [episode("t", "aab", "won", arm="a"), episode("t", "aa", "loop", arm="c")]
    episodes.append(episode("t", "aab", "won", arm="b", shared_from="a"))
    store_run(tmp_path / "run", episodes, arms=arms)
    found = judged([tmp_path / "run"], "repeat")
    [note] = found["notes"]
    assert (found["wins"], found["cuts"]) == (1, [2, 2])
    assert note.endswith("a, b.")
