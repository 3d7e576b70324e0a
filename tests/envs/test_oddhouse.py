import copy
import itertools
import math
import pickle
import random
import re
from collections import Counter
from fractions import Fraction

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

import mulligan.envs
from mulligan.envs.registry import make_env

WORLDS, CLUES = st.integers(-(10**6), 10**6), st.sampled_from(["plain", "late"])
SIZES = st.sampled_from([2, 3, 4, 5, 7, 12, 12, 12, 200, 1200])


def house(number=0, **options):
    """The env at the start of the task of that number, and its info."""
    env = gymnasium.make("mulligan/Oddhouse-v0", first=number, **options).unwrapped
    [task] = env.tasks.take(1)
    text, info = env.reset(options={"task": task})
    return env, info | {"text": text}


def play(env, command):
    text, reward, over, _, info = env.step(command)
    return info | {"text": text, "reward": reward, "over": over}


def visible(info):
    return {key: info[key] for key in info.keys() - {"broke", "mistake", "fingerprint"}}


def wander(rng, info):
    """Mostly chores, so that a walk gets somewhere."""
    chores = [c for c in info["admissible"] if not c.startswith(("go", "look"))]
    return rng.choice(chores if chores and rng.random() < 0.7 else [*info["admissible"], "wash it"])


@pytest.mark.parametrize("clues", ["plain", "late"])
def test_it_follows_both_contracts(cli, clues):
    assert "follows the contract" in cli("check", "oddhouse", "-o", f"clues={clues}").stdout
    check_env(house(clues=clues)[0], skip_render_check=True)


@given(WORLDS, WORLDS, CLUES, SIZES, st.integers(0, 10**5))
def test_two_worlds_read_alike_until_a_break_and_no_win_follows_one(a, b, clues, size, number):
    envs, infos = zip(*(house(number, world=w, clues=clues, secrets=size) for w in (a, b)))  # noqa: B905
    rng, broken = random.Random(number), [False, False]
    for _ in range(200):
        if not any(broken) or (clues == "late" and not infos[0]["over"]):
            assert visible(infos[0]) == visible(infos[1])
        if any(info.get("over") for info in infos):
            break
        command = wander(rng, infos[0])
        infos = [play(env, command) for env in envs]
        broken = [was or bool(info["broke"]) for was, info in zip(broken, infos, strict=True)]
    for info, has_broken in zip(infos, broken, strict=True):
        assert not (info["won"] and has_broken)
        assert info["over"] or clues == "late" or not has_broken


@given(WORLDS, CLUES, SIZES, st.integers(0, 10**5), st.data())
def test_the_walkthrough_wins_and_no_text_on_the_way_has_a_secret(world, clues, size, number, data):
    changed = data.draw(st.integers(0, size))
    env, start = house(number, world=world, clues=clues, secrets=size, changed=changed)
    steps = [play(env, command) for command in env.walkthrough()]
    assert [(s["won"], s["broke"], s["rejected"]) for s in steps] == [
        *[(False, None, False)] * (len(steps) - 1),
        (True, None, False),
    ]
    assert len(env.secrets) == size
    assert len(start["secrets"]) in (2, 3)
    assert size < 5 or 8 <= len(steps) <= 16
    said = " ".join([start["instructions"], start["objective"], *(s["text"] for s in steps)])
    assert not [id for id in start["secrets"] if id in said or env.secrets[id] in said]


def best_chance(envs, info):
    """Of any player who sees only the text, by trying every command in every situation."""
    best, seen, waiting = 0, {info["state"]}, [(envs, info)]
    while waiting:
        alive, here = waiting.pop()
        for command in here["admissible"]:
            after = [(env, play(env, command)) for env in map(copy.deepcopy, alive)]
            best = max(best, sum(info["won"] for _, info in after))
            going = [(env, info) for env, info in after if not info["over"]]
            assert len({info["text"] for _, info in going}) <= 1  # So there is nothing to act on.
            if going and going[0][1]["state"] not in seen:
                seen.add(going[0][1]["state"])
                waiting.append(([env for env, _ in going], going[0][1]))
    return Fraction(best, len(envs))


@pytest.mark.slow
@pytest.mark.parametrize(("number", "clues"), [(0, "plain"), (3, "plain"), (6, "late")])
def test_exhaustive_search_agrees_with_the_floor(number, clues):
    worlds = {}
    for world in range(300):
        env, info = house(number, world=world, secrets=5, clues=clues)
        worlds.setdefault(tuple(env.secrets[id] for id in info["secrets"]), env)
    assert best_chance(list(worlds.values()), info) == Fraction(1, len(worlds))
    assert info["floor"] == 1 / len(worlds) <= 0.12


@pytest.mark.parametrize("changed", [0, 5, 12])
def test_each_way_is_as_likely_as_another_and_tells_nothing_of_other_secrets(changed):
    worlds = [mulligan.envs.oddhouse.Oddhouse(w, changed=changed).secrets for w in range(1800)]
    for a, b in itertools.combinations(worlds[0], 2):
        counts = Counter((world[a], world[b]) for world in worlds)
        ways = [len({pair[side] for pair in counts}) for side in (0, 1)]
        is_exception = a.replace("tool", "exception") == b
        assert len(counts) == (6 if is_exception else math.prod(ways))
        expected = len(worlds) / len(counts)
        assert all(abs(n - expected) < 4.5 * expected**0.5 for n in counts.values())


@given(WORLDS, SIZES, st.data())
def test_changed_makes_exactly_that_many_secrets_differ(world, size, data):
    changed = data.draw(st.integers(0, size))
    before, after = (house(world=world, secrets=size, changed=k)[0].secrets for k in (0, changed))
    assert list(before) == list(after)
    assert sum(before[id] != after[id] for id in before) == changed


def test_the_default_tasks_need_every_secret_and_have_four_wrong_ways():
    starts = [house(number)[1] for number in range(140)]
    needed = {id for start in starts for id in start["secrets"]}
    assert needed == set(house()[0].secrets)
    assert len({id.partition("/")[0] for id in needed}) == 6
    assert {(len(s["secrets"]), round(1 / s["floor"])) for s in starts} == {(2, 9), (3, 12)}


def test_a_late_clue_has_a_sign_for_each_break_and_none_before_the_end():
    for number, world in itertools.product(range(7), range(2, 8)):
        (env, _), (other, _) = house(number, clues="late"), house(number, world=world)
        *steps, last = [play(env, command) for command in other.walkthrough()]
        broken = [step["broke"] for step in steps if step["broke"]]
        signs = re.findall(r"[^.]+\.", last["text"].split("\n")[1])[:-2]
        assert (last["over"], last["won"]) == (True, not broken)
        assert not broken or len(signs) == len(broken)
        assert all(id.partition("/")[2] in " ".join(signs) for id in broken)


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        (
            "Wash the {pattern} {material} {thing} with the elm brush.",
            "wash {thing} with elm brush",
        ),
        ("wash it with oak", "wash {thing} with oak brush"),
        ("go hall", "go to hall"),
        ("wash {thing}", None),  # A repair must not choose for the player.
        ("wash {thing} with ash brush or elm brush", None),
        ("elm brush", None),
    ],
)
def test_a_near_miss_is_repaired_only_where_it_means_one_thing(typed, sent):
    env = make_env("oddhouse")
    _, info = env.reset(options={"task": "wake-wash-00000"})
    found = re.search(r"(?P<pattern>\w+) (?P<material>\w+) (?P<thing>\w+) from", info["objective"])
    for command in env.unwrapped.walkthrough()[:6]:
        env.step(command)
    info = env.step(typed.format(**found.groupdict()))[-1]
    assert (info.get("sent"), info["rejected"]) == (
        sent and sent.format(**found.groupdict()),
        not sent,
    )


def test_a_pickled_game_goes_on():
    env, _ = house()
    again = pickle.loads(pickle.dumps(env))
    assert [play(again, command) for command in env.walkthrough()][-1]["won"]


@pytest.mark.parametrize(
    ("option", "said"),
    [("secrets=1", "2 to 1200"), ("changed=13", "0 to 12"), ("clues=lat", "'late'")],
)
def test_a_bad_option_is_refused(cli, option, said):
    assert said in cli("run", "oddhouse", "-o", option, status=2).stderr


def test_a_step_before_a_reset_says_so():
    with pytest.raises(gymnasium.error.ResetNeeded):
        mulligan.envs.Repair(mulligan.envs.oddhouse.Oddhouse()).step("look")


@pytest.mark.parametrize("strict", [True, False])
def test_going_to_the_room_that_you_are_in(strict):
    env = make_env("oddhouse", strict=strict)
    for task in env.unwrapped.tasks:
        env.reset(options={"task": task})
        assert env.step("go to hall")[0] == "You are already in the hall."
        walk = next(move for move in env.unwrapped.walkthrough() if move.startswith("go to "))
        env.step(walk)
        text, *_, info = env.step(walk.replace("go to", "Go to the"))
        assert (text, info["rejected"]) == (f"You are already in the {walk[6:]}.", True)
        assert env.step("go to moon")[0].startswith("You cannot walk there")
