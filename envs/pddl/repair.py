"""Finding the admissible command that a near miss stands for."""

import re
from collections.abc import Iterable

from mulligan.envs.pddl.world import World

_LONGEST = 300  # Characters. Anything longer is no near miss.
_ARTICLES = {"a", "an", "the"}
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
    if action.strip() in world.moves or len(action) > _LONGEST:
        return action
    typed = _words(action)
    usages = [_words(re.sub(r"\(.*?\)", "", each.usage)) for each in world.game.rules.operators]
    # In some games `a` is a name, and `put in` another action than `put on`.
    articles = _ARTICLES.difference(re.findall(r"[^\W\d_]+", " ".join(world.game.names)))
    typed = [word for word in typed if word not in articles]
    commands = {
        command: [word for word in _words(command) if word not in articles]
        for command in world.admissible
    }
    same = [command for command, words in commands.items() if words == typed]
    if not same and not any(usage and set(usage) <= set(typed) for usage in usages):
        meant = _reworded(typed)
        same = [command for command, words in commands.items() if _reworded(words) == meant]
    return same[0] if len(same) == 1 else action


def _words(text: str) -> list[str]:
    """Without case, quotes or a closing stop, and with `mug1` and `in/on` as two words."""
    return re.findall(r"\d+|[^\W\d_]+|[^\w\s/]", text.lower().strip(" \t\r\n.!\"'`*"))


def _reworded(words: Iterable[str]) -> str:
    text = " ".join(words)
    for pattern, replacement in _REWORDINGS:
        text = pattern.sub(replacement, text)
    return text
