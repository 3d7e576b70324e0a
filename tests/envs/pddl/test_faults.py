"""A bad game file gives our error, naming the file and the cause, and nothing else."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pddl_games import DOMAIN, PROBLEM, WALKTHROUGH, grammar, started, works

from mulligan.envs.pddl import PddlFiles
from mulligan.inputs import InputError


def domain(old, new):
    return works(pddl_domain=DOMAIN.replace(old, new, 1))


def problem(old, new):
    return works(pddl_problem=PROBLEM.replace(old, new, 1))


def intro(text, **rules):
    rules = {name: [{"rhs": rhs}] for name, rhs in {"intro": text, **rules}.items()}
    return works(grammar=grammar(rules))


MANY = " ".join(f"?x{n}" for n in range(12))
FAULTS = {
    'text under "pddl_domain"': [],
    'text under "grammar"': works(grammar=None),
    "pddl_domain: a ')' is missing": works(pddl_domain=DOMAIN.rstrip()[:-1]),
    "pddl_problem: a ')' too many": works(pddl_problem=PROBLEM + ")"),
    "(:derived ...) is not supported": domain("(:action", "(:derived (noted) (power)) (:action"),
    "(:durative-action ...) is not supported": domain("(:action", "(:durative-action"),
    "action walk: numbers other than": domain("(at ?a)", "(> (fuel) 1)"),
    "one type after '-', got (either": domain("?b - room)\n", "?b - (either room part))\n"),
    "the type rom is not declared": domain("(?a ?b - room)", "(?a ?b - rom)"),
    "its own parent": domain("colour - object", "colour - gear"),
    "the predicate att in (att ?a)": domain("(at ?a)", "(att ?a)"),
    "at takes 1 argument(s)": domain("(at ?a)", "(at ?a ?b)"),
    "the variable ?z in (at ?z)": domain("(at ?a)", "(at ?z)"),
    "got :precondtion": domain(":precondition", ":precondtion"),
    "action dance: the domain has it": domain("(:action stay", "(:action dance"),
    ":init: the object attic": problem("(at hall_bar_a)", "(at attic)"),
    ":goal: the object attic": problem("(rang yard_bar_a)", "(rang attic)"),
    "nest deeper than the limit of 40": problem("(power)", "(not " * 9000 + ")" * 9000),
    "more parts than the limit of 250": problem("(power)", "(power)" * 300),
    "limit of 1,000 characters": problem("- bolt", "x" * 2000 + " - bolt"),
    "limit of 500,000": domain("start :parameters ()", f"start :parameters ({MANY})"),
    "limit of 4 MB": works(notes="x" * 5_000_000),
    "line 1: expected action or grammar": works(grammar="acton look {}"),
    "not valid JSON": works(grammar='grammar :: """{"intro": }""";'),
    "no rule named 'Task'": intro("#Task#"),
    "'intro' calls itself": intro("#a#", a="#intro#"),
    "o stands for nothing": intro("{o.name}"),
    "a bracket is not closed": intro("{o.name"),
    "deeper than the limit of 40": intro("#r0#", **{f"r{n}": f"#r{n + 1}#" for n in range(900)}),
    "writes more than": intro("#r0#", r35="", **{f"r{n}": f"#r{n + 1}#" * 9 for n in range(35)}),
    "no alternative": works(grammar=grammar({"intro": [{"condition": "power()", "rhs": "On."}]})),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named(tmp_path, cause):
    with pytest.raises(InputError, match=rf"works\.tw-pddl.*{re.escape(cause)}"):
        started(tmp_path, FAULTS[cause])


@pytest.mark.parametrize("data", [b"", b"(define)", b"[" * 100_000, b"\xff\xd8\xff", b"9" * 9000])
def test_a_file_that_is_no_game(tmp_path, data):
    (tmp_path / "odd.tw-pddl").write_bytes(data)
    with pytest.raises(InputError, match=r"odd\.tw-pddl"):
        PddlFiles(tmp_path).reset()


@pytest.mark.parametrize("code", ["open('{}', 'w')", "g.__class__", "g.name.upper()", "1 + 1"])
def test_python_in_a_grammar_is_refused_and_not_run(tmp_path, code):
    code = code.format(tmp_path / "made")
    with pytest.raises(InputError, match="is not supported"):
        started(tmp_path, intro(f"[{{{code} | lies(g:gear, r:room)}}]"))
    assert not (tmp_path / "made").exists()


@settings(max_examples=500)
@given(st.sampled_from(sorted(works())), st.randoms(use_true_random=True))
def test_mutated_files_play_or_give_our_error(tmp_path_factory, part, rng):
    words = re.findall(r"[\w?:-]+\s*|\S\s*", works()[part])
    for _ in range(rng.choice([1, 1, 2, 4])):
        start, other = rng.randrange(len(words)), rng.randrange(len(words))
        extra = rng.choice([[], ["()"], ["é\0"], words[other : other + rng.choice([1, 1, 4])]])
        words[start : start + rng.choice([0, 1, 1, 4])] = extra
    file = tmp_path_factory.getbasetemp() / "mutated.tw-pddl"
    file.write_text(json.dumps(works(**{part: "".join(words)})))
    try:
        env = PddlFiles(file)
        env.reset()
        for command in WALKTHROUGH:
            observation, *_, info = env.step(env.repair(command.title()))
            assert isinstance(observation, str)
        env.step(rng.choice(info["admissible"] or [""]))
        env.unmet()
    except InputError as error:
        assert str(file) in str(error)
