"""Which commands may reach the Z-machine: one move, in plain text, that stays inside the game."""

import re
from collections.abc import Iterable

LONGEST = 120  # The interpreter's buffer holds 198, and Inform's parser reads 120.
ONE_AT_A_TIME = "Give one command at a time."

# A backslash drives the interpreter; the others could pass for the game's own markers.
_CHARACTERS = set(map(chr, [*range(0x20, 0x7F), *range(0xC0, 0x100)])) - set("\\[]<>*")
_OUTSIDE_THE_GAME = """
    save restore restart quit q undo oops o script unscript noscript transcript recording replay
    verify version print_state tw-extra-infos tw-print tw-trace-actions
    purloin abstract gonear showme showobj showverb
"""
_TEXTWORLD_SWITCHES = "enable disable restrict brief superbrief short normal notify"
_DIRECTIONS = """
    north south east west northeast northwest southeast southwest up down n s e w ne nw se sw u d
    again g
"""
_JOINERS = {",", "and"}
_ENDERS = {".", ";", "then"}


class Gate:
    """Judges a command by its words, as the story's own dictionary would read them."""

    def __init__(self, version: int, words: Iterable[tuple[str, bool, bool]]) -> None:
        self._width = 6 if version <= 3 else 9
        entries = [(self._stem(word), is_verb, is_noun) for word, is_verb, is_noun in words]
        self._nouns = {stem for stem, _, is_noun in entries if is_noun}
        self._verbs = {stem for stem, is_verb, _ in entries if is_verb}
        self.is_textworld = self._stem("tw-trace-actions") in self._verbs
        self._verbs.update(map(self._stem, _DIRECTIONS.split()))
        banned = _OUTSIDE_THE_GAME + (_TEXTWORLD_SWITCHES if self.is_textworld else "")
        self._banned = set(map(self._stem, banned.split()))

    def refusal(self, command: str, admissible: bool) -> str | None:
        """Why the command is not played, in words for the player."""
        if len(command) > LONGEST:
            return f"That is too long. A command has at most {LONGEST} characters."
        if not _CHARACTERS.issuperset(command):
            return "A command is one line of plain letters, digits and punctuation."
        if admissible:  # Its names may hold any word.
            return None
        words = re.findall(r'[.,;"]|[^.,;" ]+', command.lower().rstrip(". "))
        stems = [self._stem(word) for word in words]
        for before, stem in zip([".", *stems], stems, strict=False):
            is_name = stem in self._nouns and before not in _JOINERS | _ENDERS
            if (stem in self._banned and not is_name) or re.match(r"[#$][a-z]", stem):
                return "That command is not available in this game."
        return ONE_AT_A_TIME if self._chains(stems) else None

    def _chains(self, stems: list[str]) -> bool:
        # A verb after a joiner starts a second command, unless it is the first: "robot, go east".
        verb_seen = False
        for before, stem in zip(["", *stems], stems, strict=False):
            if before in _ENDERS or (before in _JOINERS and verb_seen and stem in self._verbs):
                return True
            verb_seen = verb_seen or stem in self._verbs
        return False

    def _stem(self, word: str) -> str:
        """The part that the dictionary tells apart. Other signs take more room than letters."""
        room = self._width
        for length, character in enumerate(word):
            room -= 1 if "a" <= character <= "z" else 2 if character.isascii() else 4
            if room < 0:
                return word[:length]
        return word
