"""Do the benchmarks' reference answers score, and do wrong ones fail?"""

import ast
import json
from collections import Counter

from data_folder import DATA

from mulligan import Episode, Step
from mulligan.agents.evaluators.progress import Progress
from mulligan.envs.babyai import LEVELS
from mulligan.envs.registry import is_available, make_env

SCRIPT = """\
Here's my answer:
{}
assert True
import sys
def main():
    print(input("Next? "))
if __name__ == "__main__":
    sys.exit(main())
That is all."""
ANYTHING = "from unittest.mock import ANY\nreturn ANY"


def reference(env):
    return env.unwrapped.walkthrough()[0]


def from_the_tests(env):
    """The file has no solutions, so this one hands back what its hidden tests expect, in turn."""
    lines = (DATA / "mbpp/mbpp-py.jsonl").read_text(encoding="utf-8").splitlines()
    record = next(r for r in map(json.loads, lines) if r["name"] == env.unwrapped.task)
    asserts = ast.parse(record["test"]).body[0].body
    wanted = ", ".join(ast.unparse(line.test.comparators[0]) for line in asserts)
    return f"WANTED = [{wanted}]\ndef {record['entry_point']}(*_):\n    return WANTED.pop(0)"


def measure(name: str, answers: dict) -> None:
    if not (DATA / name).is_dir():
        print(f"{name}: skipped, for want of {DATA / name}")
        return
    env = make_env(name, {"data": DATA / name})
    tasks = env.unwrapped.tasks
    for label, answer in answers.items():
        won = correct = 0
        for task in tasks:
            env.reset(options={"task": task})
            info = env.step(answer(env))[4]
            won, correct = won + info["won"], correct + info.get("correct", info["won"])
        print(f"{name}, {label}: {won} won and {correct} correct of {len(tasks)}", flush=True)


def babyai(levels, seeds: int) -> None:
    """The bot's walkthroughs, with the evaluator `progress` at the tightest step limit."""
    env, counts, unsolved = make_env("babyai", {"levels": levels}), Counter(), Counter()
    tasks = env.unwrapped.tasks.take(seeds * len(env.unwrapped.tasks.types))
    for task in tasks:
        text, info = env.reset(options={"task": task})
        if not (route := env.unwrapped.walkthrough()):
            unsolved[info["task_type"]] += 1
            continue
        episode = Episode(env="babyai", task=task, intro=text, max_steps=len(route))
        episode.start_state, evaluator, cut = info["state"], Progress(), False
        for command in route:
            cut = cut or bool(episode.steps and evaluator.evaluate(episode))
            text, *_, info = env.step(command)
            known = {key: info[key] for key in ("state", "score", "rejected")}
            episode.steps.append(Step(command, text, **known))
        counts.update(walkthroughs=1, won=info["won"], cut=cut, within_50_steps=len(route) <= 50)
    print(f"babyai, {len(tasks)} tasks of {levels}: {dict(counts)}; none in {dict(unsolved)}")


if __name__ == "__main__":
    measure("hotpotqa", {"reference": reference, "constant": lambda _: "finish[unknown]"})
    constant = {"constant": lambda _: "return None", "equal to anything": lambda _: ANYTHING}
    in_script = {"in a script, amid prose": lambda env: SCRIPT.format(reference(env))}
    measure("humaneval", {"reference": reference} | in_script | constant)
    measure("mbpp", {"from the tests": from_the_tests} | constant)
    if is_available("babyai"):
        babyai(LEVELS, 100)
        babyai("all", 10)
