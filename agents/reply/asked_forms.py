"""The forms in which an env's own text asks for a move: a box, a pair of tags, or brackets.

Such marks are a part of the move, and anywhere else they are decoration. So while a reply is read,
each move in an asked form is hidden in a plain box, and afterwards put back as it was written.
"""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mulligan.agents.protocols import View
from mulligan.agents.reply import stages
from mulligan.agents.reply.commands import Listed, reads_as_command, tidy
from mulligan.agents.reply.labels import ACTION, OBSERVATION


class Form(NamedTuple):
    pattern: str  # Of one move.
    name: str = ""  # For the prompt. Empty where the env only shows such a move.


_BRACES = functools.reduce(lambda inner, _: rf"\{{(?:[^{{}}]|{inner})*+\}}", range(5), "(?!)")
_BOX = Form(rf"\\boxed ?(?!\{{[ .]*\}}){_BRACES}", r"\boxed{...}")
_GROUP = r"\[[^\[\]\n]{1,200}\]"
_BRACKETS = Form(rf"(?<![\w\\\]]){_GROUP}(?:[ ,]*{_GROUP})*(?!\()", "[...]")

# What stands just before a form that is asked for, and not before the blank in `go to [place]`.
_CUE = (
    r"(?:\b(?:e\.g\.|examples?|instance|format|form|like|as|(?:reply|respond|answer) with|reply|"
    r"type|write|send|submit|play|say|enter|choose|(?:moves?|actions?|commands?)(?: (?:is|are))?|"
    r"guess(?:es)?|using|inside|within|between|(?:answer|move|action|guess|wrapped|enclosed) in)"
    r"[:, ]\s*(?:[-*] )?[`'\"*]*)"
)
_SHOWS_BRACKETS = re.compile(rf"(?:{_CUE}|(?<!\w)[`'\"]){_GROUP}", re.I)
_NAMES_BRACKETS = re.compile(  # But not as in "Replace each part in brackets".
    r"(?:^|[.\n])(?![^.\n]*\b(?:replace|placeholder|optional|shown))"
    r"[^.\n]*\b(?:squared?|in|inside|within|with|use) brackets",
    re.I,
)
_VERB_IN_BRACKETS = re.compile(r"(?:^\W{0,4}\[|(?<!\S)\[(?=\w+ ))([a-z]+)\b", re.M)
_ASKS_TAG = re.compile(rf"{_CUE}<(\w+)>|<(answer|action|move|guess|command)>|<(\w+)> tags", re.I)
_NO_MOVE = {"think", "thinking", "thought", "reasoning", "observation"}
_HIDDEN = re.compile("\\\\boxed\\{\ue000(\\d+)\ue000\\}|\ue000(\\d+)\ue000")


def asked_forms(view: View) -> list[Form]:
    """An observation may only be repeating a move, so the marks of its own move do not count."""
    texts = [view.instructions, view.objective, view.intro, *(view.admissible or ())]
    forms = [form for text in texts for form in _asked_in(text)]
    for turn in view.history:
        forms += (f for f in _asked_in(turn.observation) if not re.search(f.pattern, turn.action))
    # Code is full of brackets, and none are taken off an action of several lines.
    return [f for f in dict.fromkeys(forms) if not (view.multiline and _GROUP in f.pattern)]


@functools.lru_cache(maxsize=4096)
def _asked_in(text: str) -> tuple[Form, ...]:
    forms = [_BOX] if r"\boxed" in text else []
    for tag in dict.fromkeys("".join(groups) for groups in _ASKS_TAG.findall(text)):
        if tag.lower() not in _NO_MOVE and re.search(f"</{tag}>|<{tag}> tags?", text):
            forms.append(Form(f"<{tag}>(?:(?!<{tag}>).)*?</{tag}>", f"<{tag}>...</{tag}>"))
    if _SHOWS_BRACKETS.search(text) or _NAMES_BRACKETS.search(text):
        forms.append(_BRACKETS)
    elif words := sorted({*_VERB_IN_BRACKETS.findall(text)}):  # As in "[reveal a1] opens a cell".
        forms.append(Form(rf"(?=\[(?i:{'|'.join(words)})\b){_BRACKETS.pattern}"))
    return tuple(forms)


def in_form(
    forms: Sequence[Form], blocks: Sequence[stages.Stage], text: str, listed: Listed
) -> stages.Found | None:
    """A stage for a reply that has one of the forms. `blocks` read an action of several lines."""
    if not blocks and (record := stages.json_block(text, listed)):
        return record._replace(action=one_command(record.action, listed, forms))
    masked, moves = _hide(text, forms, listed)
    one_line = stages.tagged_parameter, functools.partial(_on_its_own_line, moves)
    order: list[stages.Stage] = [*(blocks or one_line), stages.boxed_answer]
    if not moves or not (found := stages.first_found(order, masked, listed)):
        return None
    thought, action = _shown(found.thought, moves), _shown(found.action, moves)
    return stages.Found(thought, action, len(_shown(masked[: found.end], moves)))


def one_command(text: str, listed: Listed, forms: Sequence[Form]) -> str:
    """From the value of a JSON object, in which a model's `\\boxed` is read as a backspace."""
    masked, moves = _hide(text.replace("\boxed", r"\boxed"), forms, listed)
    return _shown(tidy(masked.strip().partition("\n")[0], listed), moves)


def _on_its_own_line(moves: Sequence[str], text: str, listed: Listed) -> stages.Found | None:
    """It outranks one in passing, and a label before it that gives no other command."""
    labelled = stages.labelled_line(text, listed)
    action, start = (labelled.action, labelled.end) if labelled else ("", 0)
    rest = ACTION.split(OBSERVATION.split(text[start:])[0])[0]
    alone = [*re.finditer(rf"^[ $*`]*(?:{_HIDDEN.pattern})[ $*`.]*$", rest, re.M)]
    if not alone or _HIDDEN.search(action) or action.lower() in listed:
        return labelled
    if reads_as_command(action, action) and tidy(_shown(alone[-1][0], moves), {}) not in action:
        return labelled
    return stages.boxed_answer(text[: start + alone[-1].end()], listed)


def _hide(text: str, forms: Iterable[Form], listed: Listed) -> tuple[str, list[str]]:
    moves: list[str] = []

    def hide(move: re.Match[str]) -> str:
        if move[0].lower() not in listed and tidy(move[0], listed).lower() in listed:
            return move[0]  # The env lists it without the marks.
        moves.append(listed.get(move[0].lower(), move[0]))
        return f"\\boxed{{\ue000{len(moves) - 1}\ue000}}"

    any_form = "|".join(form.pattern for form in forms) or "(?!)"
    text = text[: stages.MOST_CHARACTERS].replace("\ue000", "")
    return re.sub(any_form, hide, text, flags=re.DOTALL), moves


def _shown(text: str, moves: Sequence[str]) -> str:
    return _HIDDEN.sub(lambda hidden: moves[int(hidden[1] or hidden[2])], text)
