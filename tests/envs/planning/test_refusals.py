"""What the planning env cannot play is refused at the start, with the file and the cause."""

import random
import re

import pytest
from pddl_games import CROSSING, HARBOUR, VOYAGE, harbour

from mulligan.envs.planning import Planning
from mulligan.inputs import InputError


def domain(old, new):
    assert old in HARBOUR
    return "domain.pddl", {"domain": HARBOUR.replace(old, new, 1)}


def problem(old, new):
    assert old in VOYAGE
    return "voyage.pddl", {"problem": VOYAGE.replace(old, new, 1)}


def section(text):
    return domain("(:action", f"{text} (:action")


def effect(text):
    return domain(":effect (marked ?x)", f":effect {text}")


def fact(text):
    return problem("(:init", f"(:init {text}")


def phrases(text):
    return "phrases.toml", {"phrases": text}


def crowded(action):
    """With 50 more crates, all held."""
    crates = [f"x{n}" for n in range(50)]
    text = VOYAGE.replace("c1 c2", " ".join(["c1 c2", *crates]), 1)
    text = text.replace("(:init", f"(:init {' '.join(f'(held {crate})' for crate in crates)}")
    return "voyage.pddl", section(f"(:action pile {action})")[1] | {"problem": text}


SIX = "(?a ?b ?c ?d ?e ?f)"
HELD = " ".join(f"(held ?{name})" for name in "abcdef")
CHAINED = "(or (tied ?a ?b) (tied ?c ?d) (tied ?e ?f) (not (storm)))"
APART = " ".join(
    f"(not (= ?{one} ?{other}))" for one, other in ["ab", "bc", "cd", "de", "ef", "fa"]
)
NEVER = f"(exists {SIX} (and {APART} (= ?a ?f)))"
FAULTS = [
    ("durative actions", section("(:durative-action sail :duration (= ?duration 1))")),
    ("derived predicates", section("(:derived (storm) (here home))")),
    ("processes and events", section("(:process rain)")),
    ("hierarchical tasks", section("(:method m)")),
    ("constraints", section("(:constraints (always (storm)))")),
    ("constraints", problem("(:metric", "(:constraints (sometime (storm))) (:metric")),
    ("preferences", problem("(not (here home))", "(preference calm (storm))")),
    ("preferences", domain("(held ?a)", "(preference (held ?a))")),
    ("open worlds", domain(":adl", ":open-world")),
    ("sensing actions", domain(":effect (marked ?x)", ":observe (marked ?x)")),
    ("local variables", domain(":effect (marked ?x)", ":vars (?y)")),
    ("numeric fluents", domain("(held ?a)", "(> (toll home) 1)")),
    ("numeric fluents", problem("(not (here home))", "(= (toll home) 1)")),
    ("numeric fluents", effect("(increase (toll home) 1)")),
    ("numeric fluents", effect("(decrease (total-cost) 1)")),
    ("probabilistic effects", effect("(probabilistic 0.5 (storm))")),
    ("(oneof) outcomes", effect("(oneof (storm) (and))")),
    ("object fluents", domain("(total-cost) - number", "(berth ?b) - place")),
    ("object fluents", fact("(= (berth ark) pier)")),
    ("timed initial literals", fact("(at 10 (storm))")),
    ("uncertain initial states", fact("(unknown (storm))")),
    ("uncertain initial states", fact("(or (storm) (wet keg))")),
    ("(:extends ...) is not supported", section("(:extends port)")),
    ("(here home) is both true and false", fact("(not (here home))")),
    ("the predicate hear", fact("(not (hear home))")),
    ("the object dock is not declared", fact("(here dock)")),
    ("names dock, which is neither", ("voyage.pddl", effect("(here dock)")[1])),
    ("the type place, is not declared", domain("?to - place", "?to - place,")),
    ("the type cask is not declared", domain("(?c - (either crate barrel)", "(?c - (either cask)")),
    ("the type cask is not declared", problem("- barrel pier", "- cask pier")),
    (r"'\u2013' is no name", problem("ark - boat", "ark \u2013 boat")),
    ("is its own parent", domain("(:types", "(:types cargo - crate")),
    ("action rest: it is defined twice", section("(:action rest)")),
    ("is for the domain port, but domain.pddl defines harbour", problem("harbour", "port")),
    ("the goal holds at the start", problem("(here home)", "(at c2 ark) (wet keg)")),
    ("a ')' is missing", domain("(storm)", "(storm")),
    ("got nothing", ("domain.pddl", {"domain": ""})),
    (
        "is not UTF-8",
        ("voyage.pddl", {"problem": VOYAGE.replace("keg", "f\u00fbt").encode("cp1252")}),
    ),
    ("limit of 4 MB", fact(" " * 5_000_000)),
    ("limit of 40", problem("(here home)", "(not " * 9000 + ")" * 9000)),
    ("limit of 40 deep", section(f"(:types {' '.join(f't{n} - t{n + 1}' for n in range(50))})")),
    ("limit of 500", problem("(wet ?b)", "(exists (?x) (tied ?x ?b))" * 300)),
    ("limit of 20,000", effect(f"(and {'(storm)' * 20_000})")),
    ("limit of 10,000", section("(:action a)" * 10_000)),
    (
        "more commands than the limit of 100,000",
        crowded(f":parameters {SIX} :precondition (storm)"),
    ),
    ("more commands than", crowded(f":parameters {SIX} :precondition (and {HELD})")),
    ("more commands than", crowded(f":parameters {SIX} :precondition {CHAINED}")),
    ("more candidates than the limit of 2,000,000", crowded(f":precondition {NEVER}")),
    ("not valid TOML", phrases("here = you are in {0}")),
    ("Did you mean 'here'", phrases('hear = "you are in {0}"')),
    ("must hold {0} and {1}", phrases('at = "{1} has {2}"')),
    ("must hold {0}", phrases('here = "you are in {place}"')),
    ("facts is not a phrase", phrases('[facts]\nhere = "you are in {0}"')),
    ("repeats a predicate or a phrase", phrases('wet = "{0} is so"\nheld = "{0} is so."')),
    ("limit of 200 characters", phrases(f'storm = "{"rain " * 50}"')),
]


@pytest.mark.parametrize(("cause", "fault"), FAULTS, ids=[cause for cause, _ in FAULTS])
def test_a_fault_is_named(tmp_path, cause, fault):
    file, texts = fault
    with pytest.raises(InputError, match=rf"{re.escape(file)}.*{re.escape(cause)}"):
        Planning(harbour(tmp_path, **texts)).reset()


def test_a_problem_that_outgrows_a_limit_in_play_costs_only_its_episode(lab, tmp_path):
    texts = crowded(":effect (forall (?a ?b ?c) (heap ?a ?b ?c))")[1]
    texts["domain"] = texts["domain"].replace("(storm)", "(storm) (heap ?a ?b ?c)", 1)
    (harbour(tmp_path, **texts) / "small.pddl").write_text(VOYAGE)
    settings = {"options": {"data": tmp_path}, "trials": 1, "max_steps": 1}
    small, large = lab.run(lambda request: "Action: pile", "planning", **settings).episodes()
    assert (small.outcome, large.outcome) == ("out_of_steps", "error")
    assert "pile sets more facts than the limit of 50,000" in large.reason


def test_a_run_stops_before_any_model_is_called(lab, tmp_path):
    (folder := tmp_path / "data").mkdir()
    stuck = VOYAGE.replace("(here home)", "", 1)
    harbour(folder, HARBOUR.replace(":precondition (and)", ":precondition (storm)"))
    (folder / "wreck.pddl").write_text(stuck)
    with pytest.raises(InputError, match=r"wreck\.pddl: no command works at the start"):
        lab.run(lambda request: "Action: rest", "planning", options={"data": folder})
    assert not lab.requests


def test_a_wrong_folder_is_named(tmp_path):
    (below := tmp_path / "harbour").mkdir()
    (below / "domain.pddl").write_text(HARBOUR)
    for path, cause in [
        (tmp_path / "absent", "No such file"),
        (below / "domain.pddl", "names a folder with domain.pddl"),
        (tmp_path, f"such as {below}"),
        (below, "There is no problem"),
    ]:
        with pytest.raises(InputError, match=re.escape(cause)):
            Planning(path)
    (harbour(below) / "voyage").write_text(VOYAGE)
    with pytest.raises(InputError, match="have one id"):
        Planning(below)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": 1}, "size must be from 2 to 12"),
        ({"task_type": "block"}, "Did you mean 'blocks'"),
        ({"observe": "change"}, "Did you mean 'changes'"),
        ({"data": ".", "size": 3}, "are for generated problems"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(InputError, match=cause):
        Planning(**options)


def test_mutated_files_play_or_give_our_error(tmp_path):
    rng, played, faults = random.Random(0), 0, []
    for _ in range(600):
        texts = {"domain": HARBOUR, "problem": VOYAGE}
        part = rng.choice(sorted(texts))
        words = re.findall(r"[\w?:.-]+\s*|\S\s*", texts[part])
        for _ in range(rng.choice([1, 1, 2])):
            start = rng.choice([n for n, word in enumerate(words) if word[0] not in "()"])
            other = rng.choice([word for word in words if word[0] not in "()"])
            extra = rng.choice([[], ["()"], ["- "], ["? "], ["\u00e9\0 "], [other], [f"({other})"]])
            words[start : start + rng.choice([0, 1])] = extra
        try:
            env = Planning(harbour(tmp_path, **texts | {part: "".join(words)}))
            info = env.reset()[1]
        except InputError as error:
            faults.append(str(error))
            continue
        played += 1
        for command in CROSSING[:-1]:
            offered = not info["won"] and command in info["admissible"]
            info = env.step(env.repair(command.title()))[-1]
            assert info["rejected"] != offered
    assert played > 20
    assert all(str(tmp_path) in fault for fault in faults)
