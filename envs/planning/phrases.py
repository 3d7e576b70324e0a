"""A fact as a sentence: the user's phrase for its predicate, or else a plain one."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from mulligan.inputs import InputError, read_toml, unknown

MAX_PHRASE = 200  # Characters.

_PLACE = re.compile(r"\{ *([0-9]+) *\}")
_PREPOSITIONS = frozenset("at in on of to by from with near under over above below inside".split())


def read_phrases(file: Path, arities: Mapping[str, int]) -> dict[str, str]:
    """A phrase must name every argument and be like no other, or it would hide the state."""
    phrases: dict[str, str] = {}
    for key, text in read_toml(file, limit_mb=1).items():
        if not isinstance(text, str) or not text.strip(" ."):
            raise InputError(
                f'{file}: {key} is not a phrase. Write lines like on = "{{0}} is on {{1}}".'
            )
        if (name := key.lower()) not in arities:
            raise unknown(f"predicate in {file}:", key, arities)
        if len(text) > MAX_PHRASE:
            raise InputError(f"{file}: {key} is over the limit of {MAX_PHRASE} characters.")
        if {*map(int, _PLACE.findall(text))} != {*range(arities[name])}:
            places = " and ".join(f"{{{n}}}" for n in range(arities[name])) or "no {number}"
            raise InputError(
                f"{file}: {key} takes {arities[name]} argument(s), so its phrase must hold "
                f"{places}. Got {text!r}."
            )
        phrase = " ".join(text.split()).rstrip(" .")
        if name in phrases or phrase in phrases.values():
            raise InputError(f"{file}: {key} repeats a predicate or a phrase. Give each its own.")
        phrases[name] = phrase
    return phrases


def sentence(predicate: str, nouns: Sequence[str], phrases: Mapping[str, str]) -> str:
    if predicate in phrases:
        return _PLACE.sub(lambda place: nouns[int(place[1])], phrases[predicate])
    words = re.split("[-_]", predicate)
    match nouns:
        case []:
            return f"{predicate} is true"
        case [one, other] if predicate == "=":
            return f"{one} is {other}"
        case [one, other] if words[-1] in _PREPOSITIONS and words[0] != "is":
            return f"{one} is {predicate} {other}"
        # "a is holding" and "a is at" would say the wrong thing.
        case [one] if len(words) == 1 and not re.search("ing$|^(at|in|is|has|have)$", predicate):
            return f"{one} is {predicate}"
    listed = " and ".join(filter(None, [", ".join(nouns[:-1]), nouns[-1]]))
    return f"{predicate} is true of {listed}"
