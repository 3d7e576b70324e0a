"""The exam's profile in words and tables."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from mulligan.experiments.analysis.profile import PASS_MARK, Profile, Score
from mulligan.experiments.analysis.repeats import enough_repeats
from mulligan.experiments.reports.blocks import Table
from mulligan.experiments.reports.finding import conditions, lacking
from mulligan.experiments.reports.formatting import listed, percent, plural, tokens_a_task
from mulligan.records import BASELINE

LEGEND = (
    "0 is the floor and 1 the ideal learner, which can be unlucky, so a score may pass 1. "
    f"± gives the 95% interval, and * marks one that is wholly under {PASS_MARK}. Some tasks "
    "state their own answer, and harm is the share of those lost, beyond that with no memory."
)
SHORT_LEGEND = f"0 is guessing and 1 the ideal learner. * is clearly under {PASS_MARK}."
_MOST_WITH_INTERVALS = 4  # Arms on one screen. With more, a last row has the widest intervals.
_MOST_PRAISED = 3  # With more arms, the finding names only their weaknesses.


def finding(profile: Profile) -> str:
    examined = profile.examined or list(profile.scores)
    said = [_about(profile, name, len(examined) <= _MOST_PRAISED) for name in examined]
    sentences = list(filter(None, said))
    if not any(score.interval for own in profile.scores.values() for score in own.values()):
        is_one = any(arm.repeats == 1 for arm in profile.arms.values())
        why = "one repeat gives no interval" if is_one else "there is no score to go by"
        sentences.append(f"{why}, so no arm can be called weak or good.")
    elif rest := [name for name, each in zip(examined, said, strict=True) if not each]:
        are_few = min(profile.arms[name].repeats for name in rest) < enough_repeats()
        hint = ", but so few repeats can show little" if are_few else ""
        no = "No" if sentences else "no"
        sentences.append(f"{no} weakness is clear in {listed(rest, 'or')}{hint}.")
    return " ".join(["In the exam,", *sentences, *provisos(profile), players(profile)])


def _about(profile: Profile, name: str, praise: bool) -> str:
    if lack := profile.arms[name].conditions.lack:
        return f"{lacking(name, lack)}, so its scores are no test of a memory."
    scores, harm = profile.scores[name], profile.harms[name]
    weak = [ability for ability, score in scores.items() if score.is_weak]
    good = [ability for ability, score in scores.items() if score.is_good and praise]
    said = [f"clearly weak at {_some(weak, scores)}"] if weak else []
    said += [f"clearly good at {_some(good, scores)}"] if good else []
    said += [f"harmful on {percent(harm.harm)} of the stated tasks"] if harm.is_clear else []
    return f"{name} is {', and '.join(said)}." if said else ""


def _some(abilities: list[str], every: Mapping[str, Score]) -> str:
    return f"all {len(every)} abilities" if len(abilities) == len(every) > 2 else listed(abilities)


def provisos(profile: Profile) -> list[str]:
    arms = list(profile.arms.values())
    is_partial = any(arm.unfinished or arm.errors for arm in arms)
    said = [*conditions(arms, [])]
    said += ["This rests on the tasks finished so far."] if is_partial else []
    if retried := [n for n, arm in profile.arms.items() if arm.stream and arm.stream.retries]:
        said.append(f"The ideal learner had fewer tries to learn from than {listed(retried)}.")
    return said


def unscored(profile: Profile) -> Iterator[str]:
    cells = (cell for own in profile.scores.values() for cell in own.items())
    if flat := dict.fromkeys(name for name, score in cells if score.tasks and score.score is None):
        where = listed([*flat])
        yield f"There is no score on {where}, where the ideal learner is hardly above the floor."


def level(profile: Profile, name: str) -> str:
    """To follow an arm's name, where they differ."""
    levels = {n: {score.level for score in own.values()} for n, own in profile.scores.items()}
    differs = any(own != levels[name] for own in levels.values()) and None not in levels[name]
    return f" (level {listed(sorted(map(str, levels[name])))})" if differs else ""


def players(profile: Profile) -> str:
    models = sorted({model for arm in profile.arms.values() for model in arm.models} - {BASELINE})
    if not models:
        return f"Played by the {BASELINE} and scripted learners, not a model."
    by_rules = [name for name, arm in profile.arms.items() if BASELINE in arm.models]
    but = f", but for {listed(by_rules)}, which no model played" if by_rules else ""
    return f"Played by {listed(models)}{but}."


def extent(profile: Profile) -> str:
    repeats = sorted({arm.repeats for arm in profile.arms.values()})
    levels = {score.level for own in profile.scores.values() for score in own.values()}
    said = [] if None in levels else [f"level {listed(sorted(map(str, levels)))}"]
    fewest = f"{repeats[0]} to " if len(repeats) > 1 else ""
    return ", ".join([*said, fewest + plural(repeats[-1], "repeat")])


def figure(value: float | None, interval: Sequence[float] | None, mark: str = "") -> str:
    """A score or a harm, and under it how far its interval reaches on each side."""
    if value is None:
        return "-"
    reach = max(interval[1] - value, value - interval[0]) if interval else 0
    return f"{value:z.2f}{mark}\n±{reach:.2f}" if reach else f"{value:z.2f}{mark}"


def table(profile: Profile, most: int | None = None) -> Table:
    """With `most` rows, it is for one screen."""
    rows, is_priced = [], any(arm.tokens and arm.tokens.calls for arm in profile.arms.values())
    for name, own in profile.scores.items():
        cells = {a: figure(s.score, s.interval, "*" if s.is_weak else "") for a, s in own.items()}
        harm, spent = profile.harms[name], tokens_a_task(profile.arms[name].tokens)
        rows.append(
            [
                name + level(profile, name),
                *(cells.get(ability, "-") for ability in profile.abilities),
            ]
        )
        rows[-1] += [figure(harm.harm, harm.interval), *([spent] if is_priced else [])]
    header = ["arm", *profile.abilities, "harm", *(["tokens\na task"] if is_priced else [])]
    some = f", {most} of the {len(rows)} arms" if most and most < len(rows) else ""
    if most and len(rows := rows[:most]) > _MOST_WITH_INTERVALS:
        parted = [[cell.partition("\n") for cell in row] for row in rows]
        _, *reaches = (max(cell[2] for cell in column) for column in zip(*parted, strict=True))
        rows = [*([cell[0] for cell in row] for row in parted), ["95%, at most", *reaches]]
    return Table(f"The exam, {extent(profile)}{some}", header, rows, splits=True)


def shares(profile: Profile) -> Table:
    """What the scores are made of."""
    rows = []
    for name, own in profile.scores.items():
        cells = {a: f"{percent(s.share)} of {s.tasks:,}" for a, s in own.items() if s.tasks}
        rows.append([name + level(profile, name), *(cells.get(a, "-") for a in profile.abilities)])
    floors: dict[str, set[float]] = defaultdict(set)
    for ability, score in (cell for own in profile.scores.values() for cell in own.items()):
        floors[ability] |= {round(score.floor, 6)} if score.floor is not None else set()
    said = (" or ".join(map(percent, sorted(floors[a]))) or "-" for a in profile.abilities)
    rows.append(["(the floor)", *said])
    return Table("Scored tasks won", ["arm", *profile.abilities], rows, splits=True)
