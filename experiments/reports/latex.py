"""The wide table and the exam's profile as LaTeX, to be read in with `\\input`."""

import re
from collections.abc import Iterator

from mulligan.experiments.analysis.profile import Profile
from mulligan.experiments.analysis.repeats import enough_repeats
from mulligan.experiments.analysis.summary import Summary
from mulligan.experiments.reports import exam
from mulligan.experiments.reports.finding import conditions, lacking
from mulligan.experiments.reports.formatting import plural, tokens_a_task
from mulligan.experiments.reports.wide import Row, Share, Wide
from mulligan.inputs import printable
from mulligan.records import BASELINE

# The stand-ins let it compile in a document that loads neither package.
_OPENING = r"""% Best with \usepackage{booktabs,graphicx}, for its rules and to fit the page.
\begin{table}
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}
\providecommand{\bottomrule}{\hline}\providecommand{\resizebox}[3]{#3}
\centering\small"""
_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
_SPELT = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*-`'"},  # Or they join the `\\` or the sign before them.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    '"': r"\texttt{\char34}",
}
_IN_EVERY_ENGINE = re.compile(r"[ -~±À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")


def as_latex(table: Wide) -> str:
    arms = [row.arm for row in table.rows]
    differ = len({arm.trials for arm in arms}) > 1
    trials = ["trials"] if differ and "trials" not in table.labels else []
    priced = ["tokens a task"] if _has_calls(table) else []
    heads = [*map(escaped, [*table.labels, *trials]), *map(_head, table.columns + priced)]
    lines = [_OPENING, rf"\caption{{{escaped(_caption(table))}}}\smallskip", _FIT]
    sides = "l" * len(table.labels + trials) + "c" * len(table.columns + priced)
    lines.append(rf"\begin{{tabular}}{{{sides}}}")
    lines += [r"\toprule", _line(heads), r"\midrule"]
    is_mixed = len({BASELINE in arm.models for arm in arms}) > 1
    for row in table.rows:
        labels = [escaped(label) or "--" for label in row.labels]
        labels[0] += r"$^\dagger$" if is_mixed and BASELINE in row.arm.models else ""
        labels += [str(row.arm.trials) for _ in trials]
        shares, intervals = zip(*map(_figures, row.cells), strict=True)
        spent = [escaped(tokens_a_task(row.tokens)) for _ in priced]
        lines.append(_line([*labels, *shares, *spent], "-2pt"))
        lines.append(_line([*[""] * len(labels), *intervals], "2pt"))
    counts = [_tasks(table.rows, column) for column in range(len(table.columns))]
    lines += [r"\midrule", _line(["tasks", *[""] * (len(table.labels + trials) - 1), *counts])]
    lines += [r"\bottomrule", r"\end{tabular}}"]
    lines += [rf"\par{{\footnotesize $^\dagger$ The {BASELINE}, not a model.}}"] if is_mixed else []
    return "\n".join([*lines, r"\end{table}", ""])


def profile_as_latex(profile: Profile) -> str:
    table, lacks = exam.table(profile), {n: arm.conditions.lack for n, arm in profile.arms.items()}
    sentences = [", ".join([table.title, *exam.provisos(profile)]) + ".", exam.LEGEND]
    sentences += [f"The arm {lacking(name, lack)}." for name, lack in lacks.items() if lack]
    caption = escaped(" ".join([*sentences, exam.players(profile)]))
    lines = [_OPENING, rf"\caption{{{caption}}}\smallskip", _FIT]
    lines += [rf"\begin{{tabular}}{{l{'c' * len(table.header[1:])}}}", r"\toprule"]
    lines += [_line(list(map(escaped, table.header))), r"\midrule"]
    for name, *cells in table.rows:
        figures, _, reaches = zip(*(cell.partition("\n") for cell in cells), strict=True)
        signed = (re.sub(r"-(?=\d)", "$-$", escaped(figure)) for figure in figures)
        lines.append(_line([escaped(name), *signed], "-2pt"))
        lines.append(_line(["", *(rf"{{\scriptsize {escaped(r)}}}" for r in reaches)], "2pt"))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""])


def escaped(text: str) -> str:
    plain = " ".join(printable(text).split())
    return re.sub(r"[^\w ,.;:()=+/!?-]|_|[^ -~]|(?<=-)-", lambda sign: _spelt(sign[0]), plain)


def _spelt(sign: str) -> str:
    if _IN_EVERY_ENGINE.match(sign):
        return _SPELT.get(sign, sign)
    return rf"\ifdefined\Umathcode {sign}\else(U+{ord(sign):04X})\fi{{}}"  # pdfLaTeX would stop.


def _head(name: str) -> str:
    """A long one, such as a type of ALFWorld's, folds so that it does not widen its column."""
    breakable = r"\def\_{\textunderscore\allowbreak}"
    folded = rf"\parbox[b]{{5.5em}}{{\centering{breakable}{escaped(name)}}}"
    return folded if len(name) > 12 else escaped(name)


def _line(cells: list[str], space: str = "") -> str:
    return " & ".join(cells) + (rf" \\[{space}]" if space else r" \\")


def _figures(cell: Share | None) -> tuple[str, str]:
    if cell is None:
        return "--", ""
    share, low, high = (f"{100 * figure:.1f}" for figure in (cell.share, cell.low, cell.high))
    return share, rf"{{\scriptsize [{low}, {high}]}}"


def _tasks(rows: list[Row], column: int) -> str:
    counts = sorted({cell.tasks for row in rows if (cell := row.cells[column])}) or [0]
    return "--".join(map(str, dict.fromkeys([counts[0], counts[-1]])))


def _caption(table: Wide) -> str:
    arms = [row.arm for row in table.rows]
    trials, repeats = {arm.trials for arm in arms}, {arm.repeats for arm in arms}
    models = sorted({model for arm in arms for model in arm.models})
    what = "Tasks solved (%)"
    what += f" within {plural(max(trials), 'trial')}" if len(trials) == 1 else ""
    if table.stages:
        what += " in the frozen stages" if len(table.stages) > 1 else " in the frozen stage"
    elif any(arm.stream for arm in arms):
        what += " along the stream"
    if repeats != {1} and len(repeats) == 1:
        what += f", as a mean over {max(repeats)} repeats"
    clauses = [what, "with 95% intervals", *conditions(arms, table.comparisons)]
    sentences = [", ".join(clauses) + "."]
    if table.stages and _has_calls(table):
        sentences.append("Tokens are a mean over the whole stream, learning included.")
    if shared := [arm.repeats for arm in arms if arm.shares_a_memory]:
        of = "a typical repeat" if min(shared) >= enough_repeats() else "only the repeats played"
        sentences.append(f"Where tasks share a memory, an interval speaks for {of}.")
    lacks = [(row.name, lack) for row in table.rows if (lack := row.arm.conditions.lack)]
    withheld = (c.withheld for c in table.comparisons if c.withheld)
    lacks += [(w.arm, w.lack) for w in withheld if w.lack.what in ("variation", "parameter")]
    sentences += dict.fromkeys(f"The arm {lacking(*lack)}." for lack in lacks)
    sentences += dict.fromkeys(sentence for arm in arms for sentence in _about(arm))
    if any(comparison.other_games for comparison in table.comparisons):
        sentences.append("The arms did not all play the same games.")
    if models == [BASELINE]:
        sentences.append(f"Played by the {BASELINE}, not by a model.")
    elif models and "model" not in table.labels:
        sentences.append(f"Played by {', '.join(models)}.")
    return " ".join(sentences)


def _about(arm: Summary) -> Iterator[str]:
    if arm.visible_by_trial:
        yield "Solved means that the latest answer is correct (pass@1)."
    if arm.unfinished or arm.errors:
        yield "Tasks that are unfinished, or that an error broke, are left out."
    if arm.unit == "repeat" and arm.same_tasks:
        yield "Every repeat had the same tasks, and the intervals are for those tasks alone."
    if arm.even_sample:
        yield "Tasks were drawn evenly over their types, and not in the set's own proportions."
    if arm.replayed_steps:
        yield "Some retries began in mid-episode, by rewinding the env."
    if arm.stream and arm.stream.retries:
        yield "Some arms had further trials to learn from, which are not scored."


def _has_calls(table: Wide) -> bool:
    return any(row.tokens and row.tokens.calls for row in table.rows)
