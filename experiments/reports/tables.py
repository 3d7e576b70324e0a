"""A report as headings, tables and sentences, for the terminal and for Markdown."""

import json
from collections.abc import Iterator

from mulligan.experiments.analysis.compare import PairedTest
from mulligan.experiments.analysis.profile import Profile
from mulligan.experiments.analysis.spending import AFTERWARDS, Spending
from mulligan.experiments.reports import exam, losses, memory_tables, sweep_tables
from mulligan.experiments.reports.blocks import Block, Heading, Table
from mulligan.experiments.reports.formatting import (
    amount,
    cost,
    count,
    or_dash,
    p_value,
    percent,
    show_command,
    span,
    tested,
    tokens,
    tokens_a_task,
)
from mulligan.experiments.reports.report import Report, Section
from mulligan.records import Outcome
from mulligan.tokens import fit_tokens


def blocks(report: Report) -> list[Block]:
    """The full report. The finding comes first."""
    body = _exam(report, report.profile) if report.profile else _blocks(report)
    spent = *_total(report.tokens, report.from_cache), *_prompts(report)
    every = report.finding, *body, *spent, *(f"Note: {note}" for note in report.notes)
    filled = (block.filled() if isinstance(block, Table) else block for block in every)
    return [block for block in filled if not isinstance(block, Table) or len(block.header) > 1]


def _exam(report: Report, profile: Profile) -> Iterator[Block]:
    yield from (exam.table(profile), exam.LEGEND, exam.shares(profile))
    yield from (memory_tables.memory(report), _verdicts(report), _tokens(report))
    yield from _mistakes(report)


def _blocks(report: Report) -> Iterator[Block]:
    if report.models:
        yield f"Played by: {', '.join(report.models)}"
    several = len(report.envs) > 1
    for env, section in report.envs.items() if several else ():
        yield Heading(env)
        yield from [memory_tables.curve(section)] if report._envs_apart else []
        yield from _section(section)
        yield section.finding
    for stage in report.stages:
        yield Heading(f"{report.name_of(stage)} (positions {stage.from_} to {stage.to})")
        yield from (*_results(stage), _comparisons(stage), memory_tables.memory(stage))
        yield stage.finding
    whole = "All envs" if several else next(iter(report.envs), "No episodes")
    yield Heading(f"{whole}, the whole stream" if report.stages else whole)
    yield from (memory_tables.curve(report), *_section(report, by_type=not several))
    yield from (*_mistakes(report), _differences(report), _part_settings(report))


def _mistakes(report: Report) -> Iterator[Block]:
    yield memory_tables.habits(report, each=3)
    habits = (habit for arm in report.arms.values() for habit in memory_tables.kept_breaking(arm))
    if len(report.runs) == 1 and (habit := next(habits, None)):
        yield f"To open an episode: {show_command(report.runs[0], habit.episodes[-1])}"
    yield from map(losses.table, report.losses)


def _results(section: Section) -> list[Table]:
    swept = sweep_tables.grid(section), sweep_tables.effects(section)
    return [_solved(section), *swept, memory_tables.orders(section), memory_tables.secrets(section)]


def _section(section: Section, by_type: bool = True) -> Iterator[Table]:
    yield from (*_results(section), _comparisons(section), _first_trials(section))
    yield memory_tables.memory(section)
    if by_type:
        yield _types(section)
    yield from (_verdicts(section), _steps(section), _tokens(section), _spent(section))
    yield from (_for_each_solved(section), _audit(section))


def _solved(section: Section) -> Table:
    arms = section.arms
    in_stream = all(arm.stream and arm.trials == 1 for arm in arms.values())
    left_out = {name: {"errors": a.errors, "unfinished": a.unfinished} for name, a in arms.items()}
    apart = [key for key in ("errors", "unfinished") if any(own[key] for own in left_out.values())]
    spent = {name: tokens_a_task(arm.tokens) for name, arm in arms.items()}
    priced = ["tokens a task"] if any(a.tokens and a.tokens.calls for a in arms.values()) else []
    rows = []
    for name, arm in arms.items():
        solved, known = arm.solved_by_trial, arm.known_by_trial
        steady = len(set(known) - {0}) == 1 and known[-1]
        pairs = zip(solved, known, strict=True)
        curve = [count(s) + ("" if steady else f"/{n}") if n else "-" for s, n in pairs]
        curve = curve if any(known) else ["not played"]
        if in_stream and arm.stream and any(known):
            curve = [count(order.solved) for order in arm.stream.by_repeat]
        label = f"{name}, pass@1" if arm.visible_by_trial else name
        last = _share(solved[-1], arm.tasks, arm.interval_by_trial[-1])
        rows.append([label, " ".join(curve), count(arm.tasks), last])
        rows[-1] += [spent[name] for _ in priced] + [count(left_out[name][key]) for key in apart]
        if visible := arm.visible_by_trial:
            by_trial = "" if in_stream else " ".join(map(count, visible))
            rows.append([f"{name}, visible pass", by_trial, rows[-1][2]])
            rows[-1] += [_share(visible[-1], arm.tasks, None), *[""] * len(priced + apart)]
    if in_stream:
        header = ["arm", "repeat 1, 2, ...", "of", "mean (95%)", *priced, *apart]
        return Table("Tasks solved", header, rows, labels=2)
    header = ["arm", "trial 1, 2, ...", "of", "at the end (95%)", *priced, *apart]
    return Table("Tasks solved by trial", header, rows, labels=2)


def _share(solved: float, tasks: int, interval: list[float] | None) -> str:
    share = percent(solved / tasks if tasks else None)
    return f"{share} ({span(interval)})" if interval else share


def _paired(test: PairedTest) -> list[str]:
    if not test.tasks:
        return ["0", *["-"] * 4]
    return [count(test.tasks), f"{test.ahead} / {test.behind}", *tested(test)]


_PAIRED = ["tasks", "better / worse", "points (95%)", "p", "Holm p"]
_TESTS = {
    "McNemar": "exact McNemar test",
    "sign-flip": "exact sign-flip test",
    "t": "tests on the repeats",
}


def _comparisons(section: Section) -> Table:
    found = section.comparisons
    tests = " or ".join(sorted({_TESTS[c.test] for c in found}))
    title = f"{found[0].a} against each arm ({tests})" if found else ""
    units = {c: "task" if c.unit == "task" else f"repeat ({c.repeats})" for c in found}
    is_once = all(arm.stream and arm.trials == 1 for arm in section.arms.values())
    rows = [[c.b, units[c], "" if is_once else str(c.trial), *_paired(c)] for c in found]
    return Table(title, ["against", "unit", "trial", *_PAIRED], rows, labels=2)


def _first_trials(section: Section) -> Table:
    rows = []
    for c in section.comparisons:
        if first := c.first_trial:
            solved = [count(first.solved_a), count(first.solved_b)]
            if c.trial > 1:  # Else the table above has it.
                rows.append([c.b, "tasks solved", *solved, *_paired(first)[-2:]])
            if steps := first.steps:
                rows.append([c.b, "mean steps", count(steps.a), count(steps.b)])
                rows[-1] += [p_value(steps.p), p_value(steps.p_holm)]
    title = "First tries, where the arms differ in them (a loss counts as the step limit)"
    return Table(title, ["against", "measure", "first arm", "this arm", "p", "Holm p"], rows, 2)


def _types(section: Section) -> Table:
    rows = [
        [kind, name, count(t.solved), count(t.tasks), _share(t.solved, t.tasks, t.interval)]
        for name, arm in section.arms.items()
        for kind, t in arm.by_type.items()
    ]
    rows.sort(key=lambda row: row[0])
    return Table("Tasks solved by type", ["type", "arm", "solved", "of", "share (95%)"], rows, 2)


def _verdicts(section: Section) -> Table:
    arms = section.arms
    kinds = [o.value for o in Outcome if any(o in arm.verdicts for arm in arms.values())]
    rows = [[name, *(count(arm.verdicts.get(k, 0)) for k in kinds)] for name, arm in arms.items()]
    return Table("Episodes by verdict", ["arm", *kinds], rows if kinds else [])


def _steps(section: Section) -> Table:
    rows = []
    for name, arm in (pair for pair in section.arms.items() if pair[1].steps):
        counts = count(arm.steps), or_dash(count, arm.steps_to_win)
        shares = percent(arm.score), percent(arm.rejected, 1)
        repaired = f"{arm.repaired_steps:,} ({percent(arm.repaired, 1)})"
        rows.append([name, *counts, *shares, repaired, percent(arm.reasked, 1)])
    header = ["arm", "steps", "to win", "score", "rejected", "repaired", "re-asked"]
    return Table("Steps", header, rows)


def _tokens(section: Section) -> Table:
    rows = []
    for name, used in ((name, arm.tokens) for name, arm in section.arms.items() if arm.tokens):
        roles = used.by_role
        for role, s in (roles | {"all": used} if len(roles) > 1 else roles).items():
            read = amount(s.input, s.input_at_least), amount(s.cached, s.cached_at_least)
            written = amount(s.output, s.output_at_least)
            rows.append([name, role, count(s.calls), *read, written, cost(s), ""])
        if roles:
            least = used.per_task_solved_at_least
            rows[-1][-1] = "-" if least is None else amount(used.per_task_solved, least)
    header = ["arm", "role", "calls", "input", "cached", "output", "cost", "per task solved"]
    title = "Tokens used (cached is the server's own figure, and part of input)"
    return Table(title, header, rows, labels=2)


def _for_each_solved(section: Section) -> Table:
    rows = []
    for name, arm in section.arms.items():
        if (steps := arm.steps_per_task_solved) and (used := arm.tokens):
            each = amount(used.per_task_solved, used.per_task_solved_at_least)
            rows.append([name, count(steps), count(used.calls_per_task_solved), each])
    return Table("For each task solved", ["arm", "chosen steps", "calls", "tokens"], rows)


def _spent(section: Section) -> Table:
    rows = [
        [name, "  ".join(f"{spent:,.0f}" for spent in arm.tokens.by_trial)]
        for name, arm in section.arms.items()
        if arm.tokens and arm.tokens.by_trial and any(arm.tokens.by_trial) and arm.trials > 1
    ]
    return Table("Tokens spent by trial (in one repeat)", ["arm", "trial 1, 2, ..."], rows, 2)


def _total(paid: Spending | None, cached: Spending | None) -> Iterator[str]:
    if paid is None:
        yield "Tokens: unknown for imported episodes."
    elif not paid.calls:
        yield "Tokens: unknown." if paid.total is None else "Tokens: 0. No model was called."
    else:
        yield (
            f"Tokens paid for: {tokens(paid)}; calls: {paid.calls:,}; cost: {cost(paid)}. A shared "
            "first trial counts once here, and in each arm above."
        )
    if cached and cached.calls:
        yield (
            f"Taken from the cache, and not paid for: {tokens(cached)} tokens; "
            f"calls: {cached.calls:,}. The arms above count them as used. That includes any "
            "request that another arm of the run had made."
        )
    if paid and (apart := paid.by_role.get(AFTERWARDS)):
        yield (
            f"Of those calls, {apart.calls:,} were for forks or `mulligan judge`, with "
            f"{tokens(apart)} tokens. No arm's figures include them."
        )


def _audit(section: Section) -> Table:
    rows = []
    for name, arm in section.arms.items():
        if (audit := arm.audit).lessons:
            checked = audit.lessons - audit.unknown
            invented = f"{audit.ungrounded:,} of {checked:,}" if checked else "unknown"
            shares = audit.followed_when_won, audit.followed_when_lost
            followed = (or_dash(percent, share) for share in shares)
            rows.append([name, count(audit.lessons), invented, count(audit.repeats), *followed])
    header = ["arm", "lessons", "ungrounded", "nothing new", "followed, won", "followed, lost"]
    return Table("Lesson audit (how much of the plan the next episode followed)", header, rows)


def _prompts(report: Report) -> Iterator[str]:
    users: dict[str, list[str]] = {}
    for name, arm in report.arms.items():
        if (prompts := arm.prompts) and arm.tokens and arm.tokens.calls:
            but = f" but for {', '.join(prompts.replaced)}" if prompts.replaced else ""
            users.setdefault(f"{prompts.digest} (built in{but})", []).append(name)
    listed = [f"{text} in {', '.join(names)}" for text, names in users.items()]
    if users:
        yield f"Prompts: {'; '.join(listed if len(users) > 1 else users)}."


def _differences(report: Report) -> Table:
    rows = [
        [c.b, name, *map(_value, values)]
        for c in report.comparisons
        for name, values in c.differences.items()
    ]
    return Table("Settings that differ", ["against", "setting", "first arm", "this arm"], rows, 4)


def _part_settings(report: Report) -> Table:
    rows = [
        [name, setting, _value(value)]
        for name, arm in report.arms.items()
        for setting, value in arm.part_settings.items()
    ]
    return Table("Parts' own settings", ["arm", "setting", "value"], rows, 3)


def _value(value: object) -> str:
    return fit_tokens(value if isinstance(value, str) else json.dumps(value), 30)
