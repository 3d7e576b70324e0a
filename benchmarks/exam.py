"""Whether the exam finds planted defects, passes no simple rule, and has honest intervals.

Every player here is scripted. They play the worlds without a run, which is quicker.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import mulligan
from mulligan.envs.catalog import ABILITIES
from mulligan.envs.exam import Exam
from mulligan.experiments.analysis.profile import PASS_MARK
from mulligan.experiments.analysis.repeats import ratio_of_leads
from mulligan.experiments.config.built_in_arms import DEFECTS
from mulligan.experiments.config.exam import REPEATS, exam_settings

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from endpoint import Endpoint, is_reflection, wander
from examinees import RULES, leads

SEEDS = range(101, 151)  # The worlds were tuned on seed 0.
PLAYERS = [*DEFECTS, *RULES]


def sit(ability, seed):
    """For each player, its leads and the ideal learner's, with their repeats."""
    envs = [Exam(ability, world=1000 * seed + repeat) for repeat in range(1, REPEATS + 1)]
    best = [leads(env, "ideal") for env in envs]
    pairs = {
        p: [zip(leads(e, p), b, strict=True) for e, b in zip(envs, best, strict=True)]
        for p in PLAYERS
    }
    return {p: [(n, *pair) for n, own in enumerate(pairs[p]) for pair in own] for p in PLAYERS}


def instrument():
    sat = {ability: [sit(ability, seed) for seed in SEEDS] for ability in ABILITIES}
    print(f"Scores over {len(SEEDS)} exams\n{'':17}", *(f"{a:>10}" for a in ABILITIES))
    covered, each, pooled = [], {}, {}
    for player in PLAYERS:
        for ability in ABILITIES:
            exams = [own[player] for own in sat[ability]]
            pooled[ability], _ = ratio_of_leads([lead for own in exams for lead in own])
            each[player, ability] = list(map(ratio_of_leads, exams))
            if pooled[ability] < 0.99:  # The rest are right by construction.
                covered += [a <= pooled[ability] <= b for _, (a, b) in each[player, ability]]
        print(f"{player:17}", *(f"{score:10.2f}" for score in pooled.values()))
    print(
        f"Intervals that held the pooled score: {statistics.fmean(covered):.1%} of {len(covered)}"
    )
    for player, lacks in DEFECTS.items():
        scores = zip(*(each[player, ability] for ability in ABILITIES), strict=True)
        passed = [sum(score >= 0.8 for score, _ in own) >= 5 for own in scores]
        low = sum(score <= 0.6 for score, _ in each[player, lacks])
        weak = sum(high < PASS_MARK for _, (_, high) in each[player, lacks])
        print(
            f"{player:17} at most 0.6 in {low}, called weak in {weak}, five others in {sum(passed)}"
        )


def cost():
    def script(request):
        """Replies of the lengths that the dry run assumes."""
        if is_reflection(request):
            return f"Seen: {request['seed']} " + "the wren said so, " * 26
        return wander(request).replace("Let me try this.", "word " * 38)

    with tempfile.TemporaryDirectory() as folder, Endpoint(script, keep=False) as server:
        started = time.monotonic()
        mulligan.exam(out=f"{folder}/free").report()
        print(f"With no model, and its report: {time.monotonic() - started:.0f} s")
        settings = {"model": "m", "base_url": server.url, "arms": "relevant"}
        said = mulligan.dry_run(**exam_settings(None, None, None, settings))["estimates"][-1]
        paid = mulligan.exam(**settings, out=f"{folder}/relevant").report()["tokens"]
    print(f"relevant: the dry run says {said['input'] + said['output']:,}, paid {paid['total']:,}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["instrument", "cost"]:
        globals()[name]()
