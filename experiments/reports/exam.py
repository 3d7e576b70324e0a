"""The exam's profile in words and tables."""

from collections.abc import Mapping, Sequence

from mulligan.experiments.analysis.profile import PASS_MARK, Harm, Score
from mulligan.experiments.analysis.summary import Summary
from mulligan.experiments.config.built_in_arms import IDEAL, NO_MEMORY
from mulligan.experiments.reports.blocks import Table
from mulligan.experiments.reports.finding import conditions, lacking, listed
from mulligan.experiments.reports.formatting import count, or_dash, percent, plural, tokens_a_task
from mulligan.records import BASELINE

Scores = Mapping[str, Mapping[str, Score]]  # By arm and ability.
Arms = Mapping[str, Summary]

SCALE = "0 is the floor and 1 the ideal learner, which is greedy, so a score may pass 1 by a little"
WEAK = f"clearly weak: its whole interval is under {PASS_MARK}"
HARM = (
    "Harm is the share of tasks that state their own answer which an arm lost, less that share "
    "with no memory"
)
LEGEND = f"{SCALE}. ± gives the 95% interval, and * is {WEAK}. {HARM}."
_MOST_PRAISED = 3  # With more arms, the finding names only their weaknesses.


def finding(scores: Scores, harms: Mapping[str, Harm], arms: Arms) -> str:
    examined = [name for name in scores if not _is_yardstick(name)] or list(scores)
    provisos = [*filter(None, [scripted(arms)]), *conditions(list(arms.values()), [])]
    if any(arm.unfinished or arm.errors for arm in arms.values()):
        provisos.append("on the tasks finished so far")
    if not any(score.interval for name in examined for score in scores[name].values()):
        is_one = any(arm.repeats == 1 for arm in arms.values())
        why = "one repeat gives no interval" if is_one else "too few tasks have been scored"
        clauses = [f"{why}, so no arm can be called weak or good"]
    else:
        is_few = len(examined) <= _MOST_PRAISED
        clauses = [_about(n, scores[n], harms[n], arms[n], is_few) for n in examined]
    sentence = ", ".join([*provisos, "; ".join(clauses)])
    return f"{sentence[0].upper() if provisos else sentence[0]}{sentence[1:]}."


def _is_yardstick(name: str) -> bool:
    return name.rpartition("/")[2].partition(" ")[0] in (IDEAL, NO_MEMORY)


def _about(name: str, scores: Mapping[str, Score], harm: Harm, arm: Summary, praise: bool) -> str:
    if lack := arm.conditions.lack:
        return f"{lacking(name, lack)}, so its scores are no test of a memory"
    weak = [ability for ability, score in scores.items() if score.is_weak]
    good = [ability for ability, score in scores.items() if score.is_good and praise]
    said = [f"clearly weak at {_some(weak, scores)}" if weak else "nowhere clearly weak"]
    said += [f"clearly good at {_some(good, scores)}"] if good else []
    if harm.is_clear:
        said.append(f"harmful ({harm.harm:.0%} more of the stated tasks lost)")
    return f"{name} is {', and '.join(said)}"


def _some(abilities: list[str], every: Mapping[str, Score]) -> str:
    return f"all {len(every)} abilities" if len(abilities) == len(every) > 2 else listed(abilities)


def scripted(arms: Arms) -> str:
    """What a finding and a caption must say, if no model played some arm that is examined."""
    by_rules = [name for name, arm in arms.items() if BASELINE in arm.models]
    if len(by_rules) == sum(bool(arm.models) for arm in arms.values()):
        return "with scripted learners (no model)"
    others = [name for name in by_rules if not _is_yardstick(name)]
    return f"with no model in {listed(others)}" if others else ""


def players(arms: Arms) -> str:
    models = sorted({model for arm in arms.values() for model in arm.models} - {BASELINE})
    if not models:
        return "Played by scripted learners, and by no model."
    by_rules = [name for name, arm in arms.items() if BASELINE in arm.models]
    but = f", but for {listed(by_rules)}, which no model played" if by_rules else ""
    return f"Played by {listed(models)}{but}."


def abilities_of(scores: Scores) -> list[str]:
    return list(dict.fromkeys(ability for own in scores.values() for ability in own))


def figure(value: float | None, interval: Sequence[float] | None) -> tuple[str, str]:
    """A score or a harm, and how far its interval reaches on each side."""
    if value is None:
        return "-", ""
    reach = max(interval[1] - value, value - interval[0]) if interval else 0
    return f"{value:z.2f}", f"±{reach:.2f}" if reach else ""


def table(scores: Scores, harms: Mapping[str, Harm], arms: Arms) -> Table:
    abilities, rows = abilities_of(scores), []
    is_priced = any(arm.tokens and arm.tokens.calls for arm in arms.values())
    for name, own in scores.items():
        cells = [_cell(own[ability]) if ability in own else "-" for ability in abilities]
        harm = "\n".join(figure(harms[name].harm, harms[name].interval)).strip()
        rows.append([name, *cells, harm, *[tokens_a_task(arms[name].tokens)] * is_priced])
    header = ["arm", *abilities, "harm", *["tokens\na task"] * is_priced]
    return Table(f"The exam, {extent(scores, arms)}", header, rows)


def shares(scores: Scores) -> Table:
    """What the scores are made of."""
    abilities = abilities_of(scores)
    first = [next(own[a] for own in scores.values() if a in own) for a in abilities]
    rows = [
        [name, *(or_dash(percent, own[a].share if a in own else None) for a in abilities)]
        for name, own in scores.items()
    ]
    rows.append(["(the floor)", *(or_dash(percent, score.floor) for score in first)])
    rows.append(["(tasks)", *(count(score.tasks) for score in first)])
    return Table("Scored tasks won", ["arm", *abilities], rows)


def _cell(score: Score) -> str:
    value, reach = figure(score.score, score.interval)
    return f"{'*' if score.is_weak else ''}{value}\n{reach}".strip()


def extent(scores: Scores, arms: Arms) -> str:
    repeats = sorted({arms[name].repeats for name in scores})
    levels = sorted(
        {score.level for own in scores.values() for score in own.values() if score.level}
    )
    said = [f"level {listed(list(map(str, levels)))}"] if levels else []
    return ", ".join([*said, " to ".join([*map(str, repeats[:-1]), plural(repeats[-1], "repeat")])])
