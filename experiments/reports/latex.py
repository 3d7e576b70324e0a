"""The wide table and the exam's profile as LaTeX, to be read in with `\\input`."""

import re

from mulligan.experiments.analysis.profile import Profile
from mulligan.experiments.reports import exam
from mulligan.experiments.reports.caption import caption
from mulligan.experiments.reports.finding import lacking
from mulligan.experiments.reports.formatting import amount, cost_a_task
from mulligan.experiments.reports.look import Look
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


def as_latex(table: Wide, look: Look, name: str) -> str:
    """A paper refers to it by `name`."""
    trials = [{str(arm.trials) for arm in row.arms.values()} for row in table.rows]
    with_trials = len(set().union(*trials)) > 1 and "trials" not in table.labels
    labels = [*map(look.name, table.labels), *(["trials"] if with_trials else [])]
    spent = _spent(table, look)
    heads = [*table.heads(look), *spent]
    by_rules = [any(BASELINE in arm.models for arm in row.arms.values()) for row in table.rows]
    is_mixed = len(set(by_rules)) > 1 and not table.by_model
    lines = [_line([*map(escaped, labels), *map(_head, heads)]), r"\midrule"]
    for number, row in enumerate(table.rows):
        own = [escaped(look.name(label)) or "--" for label in row.labels]
        own[0] += r"$^\dagger$" if is_mixed and by_rules[number] else ""
        own += [", ".join(sorted(trials[number]))] if with_trials else []
        shares, intervals = zip(*map(_figures, row.cells), strict=True)
        lines.append(_line([*own, *shares, *(escaped(c[number]) for c in spent.values())], "-2pt"))
        lines.append(_line([*[""] * len(own), *intervals, *[""] * len(spent)], "2pt"))
    counts = [_tasks(table.rows, column) for column in range(len(table.columns))]
    lines += [r"\midrule", _line(["tasks", *[""] * (len(labels) - 1), *counts, *[""] * len(spent)])]
    below = rf"\par{{\footnotesize $^\dagger$ The {BASELINE}, not a model.}}" if is_mixed else ""
    return _table(name, caption(table, look), "l" * len(labels) + "c" * len(heads), lines, below)


def profile_as_latex(profile: Profile, look: Look, name: str) -> str:
    table, lacks = exam.table(profile), {n: arm.conditions.lack for n, arm in profile.arms.items()}
    said = [look.first_sentence, f"{table.title}.", *exam.provisos(profile), exam.LEGEND]
    said += [f"The arm {lacking(look.name(n), lack)}." for n, lack in lacks.items() if lack]
    lines = [_line([escaped(look.name(head)) for head in table.header]), r"\midrule"]
    for arm, (_, *cells) in zip(profile.scores, table.rows, strict=True):
        figures, _, reaches = zip(*(cell.partition("\n") for cell in cells), strict=True)
        signed = (re.sub(r"-(?=\d)", "$-$", escaped(figure)) for figure in figures)
        lines.append(_line([escaped(look.name(arm) + exam.level(profile, arm)), *signed], "-2pt"))
        lines.append(_line(["", *(rf"{{\scriptsize {escaped(r)}}}" for r in reaches)], "2pt"))
    return _table(name, " ".join([*said, exam.players(profile)]), "l" + "c" * len(cells), lines)


def _table(name: str, caption: str, sides: str, lines: list[str], below: str = "") -> str:
    label = re.sub(r"[^A-Za-z0-9_.-]", "-", name)
    opening = [_OPENING, rf"\caption{{{escaped(caption)}}}\label{{tab:{label}}}\smallskip", _FIT]
    opening += [rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
    closing = [r"\bottomrule", r"\end{tabular}}", below, r"\end{table}"]
    return "".join(f"{line}\n" for line in [*opening, *lines, *closing] if line)


def _spent(table: Wide, look: Look) -> dict[str, list[str]]:
    """Each such column, by its head."""
    columns = {}
    for model, of in table.spenders(look).items():
        each = [row.spent.get(model) for row in table.rows]
        columns[f"{of}tokens a task"] = [amount(s.tokens, s.at_least) if s else "-" for s in each]
        if any(spent and spent.cost is not None for spent in each):
            columns[f"{of}cost a task"] = [cost_a_task(s.cost) if s else "-" for s in each]
    return columns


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
    mark = "$^*$" if cell.test and cell.test.significant else ""
    return share + mark, rf"{{\scriptsize [{low}, {high}]}}"


def _tasks(rows: list[Row], column: int) -> str:
    counts = sorted({cell.tasks for row in rows if (cell := row.cells[column])}) or [0]
    return "--".join(map(str, dict.fromkeys([counts[0], counts[-1]])))
