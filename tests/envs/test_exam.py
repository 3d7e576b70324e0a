import itertools
import math
import random
import re
from collections import Counter

import gymnasium
import pytest
from examinees import RULES, Learning, leads, quoted

from mulligan import InputError
from mulligan.envs.catalog import ABILITIES
from mulligan.envs.check import check_env
from mulligan.envs.exam import Exam, World
from mulligan.envs.ideal.learner import Learner
from mulligan.envs.oddhouse import Oddhouse
from mulligan.envs.registry import make_env

every_ability = pytest.mark.parametrize("ability", ABILITIES)


def play(env, task, commands):
    """The task's whole text, and the last info."""
    opening, info = env.reset(options={"task": task})
    for command in commands:
        verdict, *_, info = env.step(command)
    return f"{opening}\n{verdict}", info


def wander(env, task, rng):
    _, info = env.reset(options={"task": task})
    commands = []
    while info["admissible"]:
        commands.append(rng.choice(info["admissible"]))
        *_, info = env.step(commands[-1])
    return commands


def under(ability, rules):
    """World 1 at level 1, but with these rules."""
    env = Exam(ability, 1)
    drawn = env.rule
    env.rule = lambda secret: rules.get(secret) or drawn(secret)
    return env


def every_world(ability, task):
    """One for each way that the task's secrets could have been drawn."""
    env = Exam(ability, 1)
    secrets = {q.secret: None for q in env.questions(env.reset(options={"task": task})[0])}
    drawn = itertools.product(*map(env.hypotheses, secrets))
    return [under(ability, dict(zip(secrets, rules, strict=True))) for rules in drawn]


def chances(learner, opening):
    asked = learner.theory.questions(opening, learner.past)
    return {k: v for k, v in learner.chances(tuple(asked), asked).items() if v}


def shares(weights):
    return pytest.approx({k: v / sum(weights.values()) for k, v in weights.items() if v})


def taught(env, count):
    """An ideal learner that has watched so many tasks played at random, and their texts."""
    learner, rng = Learner(Exam.theory(env.instructions)), random.Random(0)
    texts = [play(env, task, wander(env, task, rng))[0] for task in env.tasks[:count]]
    for text in texts:
        learner.learn(text)
    return learner, texts, env.reset(options={"task": env.tasks[count]})[0]


@every_ability
def test_exhaustive_search_agrees_with_the_floor(ability):
    worlds = every_world(ability, task := "task-0001")[:: 4 if ability == "change" else 1]
    _, start = (env := Exam(ability, 1)).reset()
    plays = {tuple(wander(env, task, random.Random(seed))) for seed in range(200)}
    results = [[play(world, task, each)[1] for world in worlds] for each in plays]
    best = max(sum(info.get("correct", info["won"]) for info in own) for own in results)
    assert best / len(worlds) == pytest.approx(start["floor"]) == 1 / len(plays)


@pytest.mark.parametrize(("ability", "count"), [("generalise", 2), ("compose", 4), ("blame", 5)])
def test_the_posterior_is_the_share_of_worlds_that_would_have_said_the_same(ability, count):
    learner, texts, opening = taught(env := Exam(ability, 1), count)
    right = Counter()
    for world in every_world(ability, "task-0001"):
        pairs = zip(env.tasks, texts, strict=False)
        if all(play(world, t, quoted("You played", text))[0] == text for t, text in pairs):
            world.reset(options={"task": env.tasks[count]})
            right[tuple(world.walkthrough())] += 1
    assert len(right) > 1
    assert chances(learner, opening) == shares(right)


def test_the_posterior_under_noise():
    learner, texts, opening = taught(env := Exam("noise", 1), 9)
    heard = [quoted("right play was", text) for text in texts if text.startswith(opening)]
    salts = [(command,) for command in env.commands]
    weights = {
        salt: math.prod(0.6 if salt == each else 0.4 / 5 for each in heard) for salt in salts
    }
    assert len(set(heard)) > 1
    assert chances(learner, opening) == shares(weights)


def test_the_posterior_under_change_sums_over_every_course_of_the_seasons():
    learner, texts, opening = taught(env := Exam("change", 3, world=4), 6)
    plants = [re.search(r"the (\w+) is drooping", text)[1] for text in [*texts, opening]]
    seasons = [
        dict(zip(sorted({*plants}), p, strict=True)) for p in itertools.permutations(env.commands)
    ]
    heard, weights = [quoted("right play was", text)[0] for text in texts], Counter()
    for year in itertools.permutations(seasons, 3):
        if all(len({season[plant] for season in year}) == 3 for plant in plants):
            for turns in itertools.product((0, 1), repeat=6):
                days = itertools.accumulate(turns, initial=0)
                *past, now = (year[n % 3][plant] for n, plant in zip(days, plants, strict=True))
                weights[now,] += (past == heard) * math.prod(0.2 if turn else 0.8 for turn in turns)
    assert chances(learner, opening) == shares(weights)


@pytest.mark.parametrize("world", range(1, 9))
def test_the_posterior_over_advisers(world):
    learner, texts, opening = taught(Exam("advice", 2, world), 2)
    first, second = (dict(re.findall(r'(\w+) says "(.+?)"', text)) for text in texts)
    [true], named = quoted("right play was", texts[1]), [*{*first, *second}]
    weights = Counter()
    for honest in itertools.combinations(named + list(range(6 - len(named))), 2):
        then, now = ([tips[name] for name in honest if name in tips] for tips in (first, second))
        if then == [true] and len(now) == 1:
            weights[tuple(now)] += 1
    assert chances(learner, opening) == shares(weights)


def score(ability, name, worlds):
    envs = [Exam(ability, world=world) for world in worlds]
    return sum(sum(leads(env, name)) for env in envs) / sum(sum(leads(e, "ideal")) for e in envs)


def test_no_simple_rule_passes_half_of_the_abilities():
    scores = {r: [score(a, r, range(201, 207)) for a in ABILITIES] for r in RULES}
    passed = {rule: sum(each >= 0.6 for each in own) for rule, own in scores.items()}
    assert 1 <= passed["table"] <= 4 and 1 <= passed["latest"] <= 4 and 2 <= passed["majority"] <= 4
    for habit in ("guess", "first command", "last command", "shortest command"):
        assert abs(sum(scores[habit]) / 8) < 0.1


@every_ability
@pytest.mark.parametrize("level", [1, 2, 3])
def test_a_world_keeps_its_promises(ability, level):
    env, types = Exam(ability, level, world=77), Counter()
    everything = [env.instructions]
    for task in env.tasks:
        opening, start = env.reset(options={"task": task})
        text, end = play(env, task, commands := env.walkthrough())
        types[start["task_type"]] += 1
        everything.append(text)
        assert end["won"] and 1 <= len(commands) <= 6
        assert (start["floor"] == 1) == (start["task_type"] == "stated")
        if stated := quoted("usually holds, play", opening):
            assert list(stated) == commands
            asked = env.questions(opening)
            assert ability == "change" or commands[0] != env.answer(
                env.rule(asked[0].secret), asked[0]
            )
    assert types["stated"] == round(len(env.tasks) / 8) and types["scored"] >= 7
    assert not any(sentence in text for sentence in env.secrets.values() for text in everything)


@every_ability
def test_the_ideal_learner_ends_far_above_the_floor(ability):
    late = [lead for n in range(301, 307) for lead in leads(Exam(ability, world=n), "ideal")[-8:]]
    assert sum(late) / len(late) > 0.4


@pytest.mark.parametrize("ability", ["generalise", "compose", "procedure", "advice"])
def test_no_task_comes_twice(ability):
    env = Exam(ability)
    asked = [tuple(env.questions(env.reset(options={"task": task})[0])) for task in env.tasks]
    assert len(set(asked)) == len(asked)


@every_ability
def test_worlds_differ_and_a_reader_holds_none(ability):
    envs = [Exam(ability, world=world) for world in range(30)]
    assert len({tuple(env.secrets.values()) for env in envs}) >= 29
    assert len({env.instructions for env in envs}) == 1
    leads(envs[1], "ideal")
    assert "_dealt" not in vars(Learning(envs[1].instructions).learner.theory)


def test_a_wrong_verdict_does_not_make_a_wrong_move_right():
    env = Exam("noise")
    ends = [play(env, task, wander(env, task, random.Random(task)))[1] for task in env.tasks * 2]
    assert {(end["won"], end["correct"]) for end in ends} >= {(True, False), (False, True)}


def test_near_misses_are_repaired_and_the_rest_cost_only_a_step():
    env = make_env("exam:blame")
    opening, start = env.reset()
    first, second, _ = re.search(r": (.*)\. Bed", opening)[1].split(", ")
    for wrong in (
        "moss or straw",
        f"give {second} moss",
        f"give {second.lower()} moss",
        "",
        "give",
    ):
        *_, info = env.step(wrong)
        assert info["rejected"] and info["admissible"] == start["admissible"]
    assert env.step(f"Give {first} some moss.")[-1]["sent"] == f"give {first} moss"
    assert env.step("straw")[-1]["sent"] == f"give {second} straw"


def test_gymnasium_makes_each_world():
    env = gymnasium.make("mulligan/Exam-v0", ability="procedure", level=3, world=5)
    _, info = env.reset()
    assert (info["task"], info["floor"]) == (env.unwrapped.tasks[0], pytest.approx(4**-6))


@pytest.mark.parametrize(
    ("options", "said"),
    [({"ability": "nois"}, "noise"), ({"level": 4}, "from 1 to 3"), ({"world": "x"}, "world")],
)
def test_bad_options_are_named(options, said):
    with pytest.raises(InputError, match=said):
        make_env("exam", options)


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        ({"scene": "The next cove is {}"}, "some text before and after"),
        ({"scene": "A {} and a {}."}, "one {}"),
        ({"dial": (1, 2)}, "each level"),
        ({"doubt": 30}, "from 0 to under 1"),
        ({"commands": ["go"]}, "two commands"),
        ({"commands": ['say "hi"', "go"]}, "double quote"),
        ({"deal": lambda self, rng: ["Auk"] * 99}, "a list of words"),
        ({"deal": lambda self, rng: [["Mr. Auk"]] * 99}, "cannot be told"),
        ({"deal": lambda self, rng: [["Auk"]]}, "as many tasks"),
        ({"deal": lambda self, rng: [[str(random.getrandbits(30))]] * 99}, "its rng alone"),
        ({"deal": lambda self, rng: [["Auk", "Dab"]] * 99, "witness": None}, "one secret"),
        ({"hypotheses": lambda self, secret: [["a"], ["b"]]}, "a tuple or text"),
        ({"hypotheses": lambda self, secret: "abcd"[: self.setting]}, "differ between levels"),
        ({"doubt": property(lambda self: self.setting / 10)}, "differ between levels"),
        ({"changes": lambda self, rule: {"swim": 1}}, "only to its hypotheses"),
    ],
)
def test_a_world_that_could_not_be_scored_is_refused(mistake, said):
    sound = {"rules": "Guess.", "scene": "Here is {}.", "commands": "ab", "dial": (2, 3, 4)}
    sound["deal"] = lambda self, rng: [["Auk"]] * 99
    assert type("Mine", (World,), sound)().reset()[1]["floor"] == 0.5
    with pytest.raises(InputError, match=re.escape(said)):
        type("Mine", (World,), sound | mistake)().reset()


@pytest.mark.slow
@pytest.mark.parametrize("ability", ["noise", "blame"])
def test_the_contract(ability):
    assert not [f for f in check_env("exam", {"ability": ability}, 30) if f.status == "breach"]


def test_oddhouse_s_learner_knows_that_gilt_takes_another_brush():
    theory = Oddhouse.theory("")
    asked = (
        "Fetch the {}striped brass jug from the parlour. Wash it. Then ring for the housekeeper."
    )
    learner = Learner(theory)
    washed = "You fill the sink and go over it with the ash brush until the water runs clear."
    won = '"That will do," she says, and from her that is a great deal. You have won.'
    learner.learn(f"{asked.format('')}\n{washed}\n{won}")
    assert chances(learner, asked.format("")) == {("the ash brush",): 1}
    assert chances(learner, asked.format("gilt ")) == {
        ("the elm brush",): 0.5,
        ("the oak brush",): 0.5,
    }
