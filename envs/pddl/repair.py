"""Finding the admissible command that a near miss stands for."""

import re
from functools import lru_cache

from mulligan.envs.pddl.game import Game
from mulligan.envs.pddl.world import World

_LONGEST = 300  # Characters. Anything longer is no near miss.
_ARTICLES = frozenset(["a", "an", "the"])
_REWORDINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"^(?:put|move|place) (.+?) (?:in on|on in|into|onto|inside|in|on|to) ", r"put \1 in "),
        (r"^(?:pick up|pickup|grab) ", "take "),
        (r"^goto ", "go to "),
        (r"^(?:turn on|switch on|toggle) ", "use "),
        (r" using ", " with "),
    ]
]


def repair(world: World, action: str) -> str:
    """The one admissible command with the same names and numbers, else the action as it is."""
    if len(action) > _LONGEST or world.move(action.strip()):
        return action
    articles, verbs = _vocabulary(world.game)
    tidy, reworded = _forms(action, articles)
    forms = {command: _forms(command, articles) for command in world.admissible}
    same = [command for command, (form, _) in forms.items() if form == tidy]
    # An action already in the game's words means what it says: `put in` may not be `put on`.
    if not same and not any(verb <= set(tidy.split()) for verb in verbs):
        same = [command for command, (_, form) in forms.items() if form == reworded]
    return same[0] if len(same) == 1 else action


@lru_cache(maxsize=16)
def _vocabulary(game: Game) -> tuple[frozenset[str], list[set[str]]]:
    """The articles that are no part of a name here, and the fixed words of each command."""
    articles = _ARTICLES.difference(_words(" ".join(game.names)))
    usages = [re.sub(r"\([^()]*\)", " ", operator.usage) for operator in game.rules.operators]
    return articles, [words for usage in usages if (words := set(_words(usage)) - articles)]


@lru_cache(maxsize=4096)
def _forms(command: str, articles: frozenset[str]) -> tuple[str, str]:
    """The command tidied, and then also with one spelling for each group of synonyms."""
    reworded = tidy = " ".join(word for word in _words(command) if word not in articles)
    for pattern, replacement in _REWORDINGS:
        reworded = pattern.sub(replacement, reworded)
    return tidy, reworded


def _words(text: str) -> list[str]:
    """Without case, quotes or a closing stop, and with `mug1` and `in/on` as two words."""
    return re.findall(r"\d+|[^\W\d_]+|[^\w\s/]", text.lower().strip(" \t\r\n.!\"'`*"))
