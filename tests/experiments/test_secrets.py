"""What the lab does with any env's secrets, and that no agent is shown them."""

import inspect

import gymnasium
import pytest
from endpoint import text_of
from keepers import METHODS, keeper
from lab import exported, in_turn
from locks import Locks

import mulligan
from mulligan.envs.spaces import AnyText

LOCKS = f"{inspect.getfile(Locks)}:Locks"


def test_no_secret_reaches_any_request_except_in_told(lab):
    arms = ["reflexion", "last-episode", "facts", "relevant", *METHODS]
    settings = {"tasks": 3, "evaluator": "model", "feedback": "model", "max_steps": 14}
    run = lab.run(keeper, "oddhouse", arms=arms, **settings)
    secrets = gymnasium.make("mulligan/Oddhouse-v0").unwrapped.secrets
    said = "\n".join(map(text_of, lab.requests))
    assert any(step.broke for episode in run.episodes() for step in episode.steps)
    assert not [id for id, sentence in secrets.items() if id in said or sentence in said]
    told = lab.once(keeper, envs="oddhouse", arms="told", tasks=1)
    assert told.lessons == list(told.secrets.values()) != []
    assert {s for s in secrets.values() if s in text_of(lab.requests[0])} == set(told.lessons)


def test_no_part_is_handed_a_secret(tmp_path):
    seen = []

    class Spy:
        def recall(self, episode):
            seen.append(repr(episode))

        remember = evaluate = reflect = recall

    spies = dict.fromkeys(["memory", "evaluator", "reflector"], Spy)
    run = mulligan.run(Locks, tasks=3, **spies, out=tmp_path)
    assert any("broke" in step for episode in exported(run) for step in episode["steps"])
    assert len(seen) > 9
    assert not [text for text in seen if "lock/" in text or "opens with" in text or "0.33" in text]


class TurnsIron:
    def act(self, view):
        return "turn iron"


@pytest.mark.parametrize("isolate", [False, True])
def test_each_repeat_has_its_own_world_unless_one_is_given(tmp_path, isolate):
    settings = {"tasks": 2, "repeats": 3, "arms": "told", "isolate": isolate}
    settings |= {"actor": TurnsIron, "trials": 1}
    run = mulligan.run(LOCKS, **settings, out=tmp_path / "a")
    assert [(e.repeat, e.world) for e in run.episodes(trial=1)] == [(1, 1), (2, 2), (3, 3)] * 2
    assert len({tuple(e.lessons) for e in run.episodes()}) == 3
    assert "in worlds 1 to 3 of locks.py:Locks" in run.report()["finding"]
    run = mulligan.run(LOCKS, **settings, options={"world": 9}, out=tmp_path / "b")
    assert run.report()["secrets"]["worlds"] == {"locks.py:Locks": [9]}


def keys(*names):
    return in_turn(*(f"Action: turn {name}" for name in names))


def test_the_floor_the_ceiling_and_the_share_of_the_way(lab):
    def script(request):
        text = text_of(request)
        return f"Action: turn {'iron' if 'opens with' in text or 'gate 0' in text else 'tin'}"

    report = lab.run(script, Locks, tasks=2, trials=1, arms="retry,told").report()
    assert report["secrets"]["floor"] == pytest.approx(1 / 3)
    assert (report["secrets"]["ceiling"], report["arms"]["retry"]["solved_by_trial"]) == (1, [1])
    assert report["arms"]["retry"]["secrets"]["share_of_way"] == pytest.approx(1 / 4)


class Nothing:
    def recall(self, episode):
        return []

    def remember(self, episode):
        pass


@pytest.mark.parametrize(
    ("settings", "repeated"),
    [
        ({"arms": "retry"}, 2),  # Each task's second.
        ({"memory": Nothing, "batch": 1}, 3),
        ({"memory": Nothing, "batch": 2}, 2),  # The first two were played at once.
        ({"protocol": "stream", "trials": 1, "arms": "no-memory", "stage": [{"passes": 2}]}, 3),
        (
            {
                "protocol": "stream",
                "trials": 1,
                "arms": "no-memory",
                "stage": [{"frozen": True}, {}],
            },
            1,
        ),
    ],
)
def test_a_mistake_is_repeated_only_if_the_memory_had_been_shown_it(lab, settings, repeated):
    run = lab.run(keys("tin"), Locks, tasks=2, **settings)
    [arm] = run.report()["arms"].values()
    assert (arm["secrets"]["breaks"], arm["secrets"]["repeated"]) == (4, repeated)


def test_another_wrong_way_is_a_new_mistake(lab):
    run = lab.run(keys("tin", "bone", "tin"), Locks, tasks=1, trials=3, arms="retry")
    assert run.report()["arms"]["retry"]["secrets"]["repeated_share"] == pytest.approx(1 / 3)


class Plain(gymnasium.Env):
    observation_space, action_space, secrets = AnyText(), AnyText(), {"word": "Say please."}

    def reset(self, *, seed=None, options=None):
        return "A doorman.", {"objective": "Get in.", "secrets": ["word"]}

    def step(self, action):
        won = action == "please"
        return "He stares.", float(won), True, False, {"won": won, "broke": None if won else "word"}


def test_a_plain_gymnasium_env_may_have_secrets_and_no_floor(lab):
    def script(request):
        return f"Action: {'please' if 'Say please' in text_of(request) else 'move'}"

    report = lab.run(script, Plain, tasks=1, arms="retry,told").report()
    assert (report["secrets"]["floor"], report["secrets"]["ceiling"]) == (None, 1)
    assert report["arms"]["retry"]["secrets"]["repeated"] == 1


def test_told_needs_secrets(lab):
    with pytest.raises(mulligan.InputError, match="states none"):
        lab.run(arms="reflexion,told")


def test_the_baseline_stands_beside_a_model(lab):
    report = lab.run(
        keeper, "oddhouse", tasks=7, trials=5, max_steps=12, arms="retry,baseline"
    ).report()
    baseline = report["arms"]["baseline"]
    assert (baseline["models"], baseline["tokens"]["calls"]) == (["rule-based baseline"], 0)
    assert (baseline["solved_by_trial"][-1], baseline["secrets"]["repeated"]) == (7, 0)
    assert "baseline played in some arms" in report["finding"]


def test_a_graph_follows_the_player_upstairs_and_a_lesson_without_a_plan_has_no_mark(tmp_path):
    run = mulligan.run("oddhouse", tasks="wake-mark-carry-00001", out=tmp_path)
    *lost, won = run.episodes()
    [end] = [node for _, node in mulligan.action_graph(won).nodes(data=True) if node["end"]]
    audit = run.report()["arms"]["reflexion"]["audit"]
    assert (end["place"], audit["lessons"], audit["followed"]) == ("gallery", len(lost), None)
