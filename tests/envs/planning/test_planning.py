"""The planning env in play: its semantics, its words, its folders and its generators."""

import copy
import pickle

import gymnasium
import pytest
from pddl_games import CROSSING, HARBOUR, VOYAGE, harbour, replay

import mulligan
from mulligan.envs import Repair
from mulligan.envs.planning import Planning


def started(folder, *texts, **options):
    env = Planning(harbour(folder, *texts), **options)
    return env, *env.reset()


def tiny(folder, domain, objects, facts="", goal="(done)"):
    """A started game and its commands. The domain is given the predicate `done`."""
    domain = f"(define (domain d) (:predicates (done)) {domain})"
    problem = f"(define (problem p) (:objects {objects}) (:init {facts}) (:goal {goal}))"
    env, _, info = started(folder, domain, problem)
    return env, info["admissible"]


def require_exact_win(env, task):
    assert not env.reset(options={"task": task})[1]["won"]
    steps = [env.step(command) for command in env.walkthrough()]
    assert [step[1:3] for step in steps] == [(0, False)] * (len(steps) - 1) + [(1, True)]
    assert not any(step[-1]["rejected"] for step in steps)
    assert env.unmet() == []
    return len(steps)


def require_uncut(folder, **options):
    """Plays each walkthrough in a run, under the default evaluator."""
    env, plans = Planning(**options), {}
    for task in env.tasks:
        intro, info = env.reset(options={"task": task})
        plans[intro, info["objective"]] = env.walkthrough()

    class Follower:
        def act(self, view):
            return plans[view.intro, view.objective][len(view.history)]

    run = mulligan.run("planning", options=options, actor=Follower, trials=1, out=folder)
    assert [episode.outcome for episode in run.episodes()] == ["won"] * len(env.tasks)


@pytest.mark.parametrize("name", ["blocks", "gripper", "logistics", "rovers"])
def test_another_planners_plans_win_at_their_last_step(shared, tmp_path, name):
    folder = shared / "planning" / name
    env = gymnasium.make("mulligan/Planning-v0", data=folder).unwrapped
    assert env.tasks == ["task01", "task02"]
    for task in env.tasks:
        assert require_exact_win(env, task) == (folder / f"{task}.plan").read_text().count("(")
    require_uncut(tmp_path / "run", data=folder)


@pytest.mark.parametrize(("size", "count"), [(2, 40), (3, 40), (5, 200), (12, 4)])
def test_every_generated_problem_is_won_by_its_walkthrough(size, count):
    env = Planning(size=size)
    lengths = [require_exact_win(env, task) for task in env.tasks.take(count)]
    assert min(lengths) >= size
    assert size > 5 or max(lengths) <= 50  # The default step limit.


def test_the_default_evaluator_cuts_no_walkthrough(tmp_path):
    require_uncut(tmp_path / "run")


def test_it_follows_the_contract(cli, tmp_path):
    (harbour(tmp_path) / "voyage.plan").write_text("\n".join(CROSSING))
    for options in [(), ("-o", "data=.", "-o", "observe=changes")]:
        said = cli("check", "planning", *options).stdout
        assert "follows the contract" in said
        assert "No win was seen" not in said


@pytest.mark.parametrize("observe", ["state", "changes"])
def test_the_baseline_wins_some_and_replays_its_lessons(tmp_path, observe):
    options = {"size": 4, "observe": observe}
    run = mulligan.run("planning", options=options, tasks=8, trials=2, out=tmp_path / "run")
    assert any(episode.won for episode in run.episodes())
    routed = [e for e in run.episodes(trial=2) if "these commands" in e.lessons[-1]]
    assert routed
    for episode in routed:
        route = episode.lessons[-1].partition(": ")[2].rstrip(".").split("; ")
        assert [step.action for step in episode.steps[: len(route)]] == route


def test_an_addition_beats_a_deletion_and_a_command_may_change_nothing(tmp_path):
    env, _, start = started(tmp_path, observe="changes")
    for command in ("walk home home", "rest"):
        text, *_, info = env.step(command)
        assert (text, info["state"]) == ("That works, and changes nothing.", start["state"])


def test_conditions_are_read_before_any_effect(tmp_path):
    env, _, start = started(tmp_path, observe="changes")
    there, back = env.step("wait"), env.step("wait")
    assert (there[0], back[0]) == ("Now true: storm is true.", "No longer true: storm is true.")
    assert there[-1]["state"] != back[-1]["state"] == start["state"]


def test_types_may_have_several_parents_and_objects_several_types(tmp_path):
    domain = """(:types frog - (either swimmer hopper) duck - swimmer duck - flier stone object)
        (:action swim :parameters (?x - swimmer)) (:action hop :parameters (?x - hopper))
        (:action rise :parameters (?x - (either flier stone))) (:action see :parameters (?x))"""
    objects = "f - frog d - duck s - stone s - hopper e - (either stone swimmer) - duck plain"
    commands = (
        "hop f,hop s,rise d,rise e,rise s,see d,see e,see f,see plain,see s,swim d,swim e,swim f"
    )
    assert tiny(tmp_path, domain, objects)[1] == commands.split(",")


def test_a_hyphen_is_part_of_a_name_wherever_it_can_be(tmp_path):
    domain = """(:types t) (:predicates (p ?x))
        (:action a :parameters (?x-t) :effect (p ?x-t))
        (:action b :parameters (?x-t) :effect (p ?x))"""
    assert tiny(tmp_path, domain, "in- - t out-")[1] == ["a in-", "a out-", "b in-"]


def test_a_domain_may_use_reserved_looking_names_and_the_problems_objects(tmp_path):
    domain = """(:predicates (assign ?x) (at ?x ?y) (always))
        (:action at :parameters (?x) :precondition (and (always) (assign jack) (at 1 ?x)))"""
    assert tiny(tmp_path, domain, "jack 1", "(always) (assign jack) (at 1 jack)")[1] == ["at jack"]


def test_a_dead_end_is_a_loss(tmp_path):
    domain = "(:predicates (fuel)) (:action burn :precondition (fuel) :effect (not (fuel)))"
    text, reward, terminated, _, info = tiny(tmp_path, domain, "", "(fuel)")[0].step("burn")
    assert (reward, terminated, info["won"], text[-14:]) == (0, True, False, "You have lost.")


def test_a_goal_may_have_thousands_of_parts(tmp_path):
    domain = "(:predicates (seen ?x)) (:action see :effect (forall (?x) (seen ?x)))"
    names = [f"x{n}" for n in range(3000)]
    goal = f"(and {' '.join(f'(seen {name})' for name in names)})"
    info = tiny(tmp_path, domain, " ".join(names), goal=goal)[0].step("see")[-1]
    assert (info["won"], info["score"], info["max_score"]) == (True, 3000, 3000)


SPELLINGS = {
    "upper case": str.upper,
    "Windows": lambda text: b"\xef\xbb\xbf" + text.replace("\n", " ; (a remark\r\n").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Latin-1 in a comment": lambda text: f"; Tom\u00e1s\n{text}".encode("latin-1"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "dash on the type": lambda text: text.replace(" - ", " -"),
    "dash on the name": lambda text: text.replace(" - ", "- "),
    "dash on both": lambda text: text.replace("?p - place", "?p-place"),
    "no space before variables": lambda text: text.replace(" ?", "?"),
    "no requirements": lambda text: text.replace("(:requirements :adl :action-costs)", ""),
    "idle requirements": lambda text: text.replace(":adl", ":fluents :constraints :preferences"),
    "from 1998": lambda text: (
        '(in-package "PDDL")'
        + text.replace("(:metric", "(:length (:serial 9)) (:metric").replace(
            "(:init", "(:init (not (storm))"
        )
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_other_spellings_are_the_same_game(tmp_path, spelling):
    plain, _, info = started(tmp_path)
    expected = replay(plain, "voyage", CROSSING)
    other, _, other_info = started(tmp_path, *map(SPELLINGS[spelling], (HARBOUR, VOYAGE)))
    assert replay(other, "voyage", CROSSING) == expected
    assert other_info["instructions"] == info["instructions"]


def test_the_prompt_states_the_rules_the_goal_and_the_facts(tmp_path):
    _, intro, info = started(tmp_path)
    assert intro.splitlines() == [
        "Objects of type barrel (also cargo): keg.",
        "Objects of type boat (also place): ark.",
        "Objects of type crate (also cargo): c1, c2.",
        "Objects of type quay (also place): home, pier.",
        "Always true: gangway is true of ark and pier; gangway is true of home and pier.",
        "True now: c1 is at home; c2 is at pier; keg is at home; home is here.",
    ]
    assert info["objective"] == (
        "Make all of this true: it is false that home is here; for some crate C, C is at ark; "
        "for every barrel B, (B is wet; or B is at ark)."
    )
    assert info["instructions"].split("\n\n")[2].splitlines() == [
        "walk FROM TO",
        "  Types: FROM is any place; TO is any place.",
        "  Needs: FROM is here; (gangway is true of FROM and TO; or gangway is true of TO and FROM;"
        " or FROM is TO).",
        "  Makes true: TO is here.",
        "  Makes false: FROM is here.",
        "  For every cargo C, if (C is held; and storm is true):",
        "    Makes true: C is wet.",
    ]


def test_phrases_are_plain_text_and_part_of_the_fingerprint(tmp_path):
    plain = started(tmp_path)[2]
    env, intro, info = started(tmp_path, HARBOUR, VOYAGE, r"HERE = 'you {0.real} %s \1 in {0}.'")
    assert intro.endswith(r"keg is at home; you {0.real} %s \1 in home.")
    assert r"Needs: you {0.real} %s \1 in FROM;" in info["instructions"]
    assert env.unmet()[0] == r"it is false that you {0.real} %s \1 in home"
    moved = started(tmp_path, HARBOUR, VOYAGE.replace("(at c2 pier)", "(at c2 ark)"))[2]
    assert len({each["fingerprint"] for each in (plain, info, moved)}) == 3


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("look", "That is not one of the commands."),
        ("lift c1", "Write that command as: lift C P"),
        ("lift c9 home", "There is no object 'c9'."),
        ("lift ark home", "The object ark is not of type crate or barrel."),
        ("lift c2 ark", "It needs this first: ark is here; c2 is at ark."),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(tmp_path, command, reason):
    env, _, start = started(tmp_path)
    text, *_, info = env.step(command)
    assert (text, info["rejected"]) == (f"Nothing happens. {reason}", True)
    assert (info["state"], info["admissible"]) == (start["state"], start["admissible"])


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("(PICK-UP a b)", "pick-up a b"),
        ("pick_up(a, b)", "pick-up a b"),
        ("Pick up a from the b.", "pick-up a b"),
        ("pick up b from a", None),
        ("pick up a", None),
        ("do not pick up a b", None),
    ],
)
def test_a_near_miss_is_repaired_and_nothing_else(tmp_path, typed, sent):
    domain = (
        "(:predicates (on ?x ?y)) (:action pick-up :parameters (?x ?y) :precondition (on ?x ?y))"
    )
    info = Repair(tiny(tmp_path, domain, "a b", "(on a b)")[0]).step(typed)[-1]
    assert (info.get("sent"), info["rejected"]) == (sent, not sent)


def test_a_folder_as_people_have_it(tmp_path):
    files = {
        "DOMAIN.PDDL": HARBOUR,
        "p1.PDDL": VOYAGE,
        "p1.PDDL.soln": "; found in 0.1 s\n0: (LIFT  c1 home) [1]\n1: (wait ) [1]\n",
        "p10.pddl": VOYAGE,
        "p10-domain.pddl": HARBOUR.replace("(:action rest", "(:action nap"),
        "other.pddl": HARBOUR.replace("harbour", "port").replace("(:action rest", "(:action doze"),
        "pfile2": VOYAGE.replace("harbour", "port"),
        "broken.pddl": "(define (prob",
        **dict.fromkeys(["README", "notes.txt", "._p1.pddl", "p1.pddl~"], "Not a problem."),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    env = Planning(tmp_path)
    assert env.tasks == ["broken", "p1", "p10", "pfile2"]
    for task, command, plan in [
        ("p1", "rest", ["lift c1 home", "wait"]),
        ("p10", "nap", None),
        ("pfile2", "doze", None),
    ]:
        assert command in env.reset(options={"task": task})[1]["admissible"]
        assert env.walkthrough() == plan


@pytest.mark.parametrize(
    ("first", "second"),
    [("domain", "task-2_domain"), ("domain", "domain_task-2"), ("domain-1", "domain-2")],
)
def test_a_problem_is_played_with_its_own_domain(tmp_path, first, second):
    (tmp_path / f"{first}.pddl").write_text(HARBOUR)
    (tmp_path / f"{second}.pddl").write_text(HARBOUR.replace("(:action rest", "(:action nap"))
    for task in ("task-1", "task-2"):
        (tmp_path / f"{task}.pddl").write_text(VOYAGE)
    env = Planning(tmp_path)
    naps = ["nap" in env.reset(options={"task": task})[1]["admissible"] for task in env.tasks]
    assert naps == [False, True]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_alone(tmp_path, clone):
    env = started(tmp_path)[0]
    env.step(CROSSING[0])
    twin = clone(env)
    played = [twin.step(command) for command in CROSSING[1:]]
    assert played[-1][-1]["won"]
    assert [env.step(command) for command in CROSSING[1:]] == played


# In pddlgym's manner: a predicate for each action, which may have the action's own name.
LAMPS = """(define (domain lamps) (:requirements :typing) (:types lamp)
  (:predicates (lit ?x - lamp) (VERB ?x - lamp))
  ; (:actions VERB)
  (:action VERB :parameters (?x - lamp) :precondition (and (VERB ?x)) :effect (and (lit ?x))))"""
DARK = """(define (problem dark) (:domain lamps) (:objects A - lamp)
  (:goal (and (lit A))) (:init (VERB A)))"""


@pytest.mark.parametrize(
    ("domain", "others", "folder"),
    [
        ("generated_domain", [], "generated_basic"),
        ("generated_domain", ["ipc_domain"], "generated_basic_3"),
        ("lamps", ["backup_lamps", "lamps_more"], "lamps"),
        ("lamps", ["backup_lamps", "lamps_more"], "lamps_test"),
        ("lamps_more", ["backup_lamps", "lamps"], "lamps_more_test"),
    ],
)
def test_the_domain_may_be_one_folder_up(tmp_path, domain, others, folder):
    for name in [domain, *others]:
        verb = "light" if name == domain else "kick"
        (tmp_path / f"{name}.pddl").write_text(LAMPS.replace("VERB", verb))
    (tmp_path / folder).mkdir()
    for file in ("stray.pddl", f"{folder}/instance-1.pddl"):
        (tmp_path / file).write_text(DARK.replace("VERB", "light"))
    env = Planning(tmp_path / folder)
    assert (env.tasks, env.reset()[1]["admissible"]) == (["instance-1"], ["light a"])
    assert env.step("light a")[-1]["won"]


@pytest.mark.parametrize(
    ("text", "plan"),
    [
        ("Light a, and then rest.", None),
        ("light the lamp a\nlight a", None),
        ("Light a (the only lamp).", None),
        ("LIGHT A\n\n", ["light a"]),
        ("Found a plan (in 0.1 s)\n(light a) (light a)\n", ["light a"] * 2),
    ],
)
def test_prose_is_no_plan(tmp_path, text, plan):
    harbour(tmp_path, *(pddl.replace("VERB", "light") for pddl in (LAMPS, DARK)))
    (tmp_path / "voyage.sol").write_text(text)
    env = Planning(tmp_path)
    env.reset()
    assert env.walkthrough() == plan
