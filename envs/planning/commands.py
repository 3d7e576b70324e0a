"""Commands that do not work: why not, and which one a near miss stands for."""

import re

from mulligan.envs.planning.game import Game
from mulligan.envs.planning.words import Words, usage
from mulligan.envs.planning.world import World

_LONGEST = 1000  # Characters. Anything longer is no near miss.
_FILLERS = frozenset("the on onto in into at from to with off".split())


def is_well_formed(game: Game, command: str) -> bool:
    name, *arguments = command.split(" ")
    return name in game.operators and all(word in game.problem.entities for word in arguments)


def refusal(command: str, world: World, words: Words) -> str:
    """The reason. It says nothing that the rules and the facts shown so far do not."""
    game, (name, *arguments) = world.game, command.split(" ")
    if (operator := game.operators.get(name)) is None:
        return "That is not one of the commands."
    parameters = operator.action.parameters
    if len(arguments) != len(parameters):
        return f"Write that command as: {usage(operator.action)}"
    for argument, (_, kind) in zip(arguments, parameters, strict=True):
        if argument not in game.problem.entities:
            return f"There is no object {argument[:50]!a}."
        if game.problem.entities[argument] not in game.members(kind):
            return f"The object {argument} is not of type {kind}."
    names = dict(zip((name for name, _ in parameters), arguments, strict=True))
    return f"It needs this first: {words.conditions(world.lacking(operator, arguments), names)}."


def repair(action: str, world: World) -> str:
    """The one admissible command with the same name and objects, else the action as it is."""
    if len(action) > _LONGEST or action in world.admissible:
        return action
    game, typed = world.game, re.findall(r"[^\s(),.\"'`*]+", action.lower())
    if typed and typed[0] in game.operators:
        names = [(typed[0], 1)]
    else:
        starts = {_letters("".join(typed[:length])): length for length in range(1, 6)}
        names = [(n, starts[_letters(n)]) for n in game.operators if _letters(n) in starts]
    meant = set()
    for name, length in names:
        arguments = [w for w in typed[length:] if w in game.problem.entities or w not in _FILLERS]
        meant.add(" ".join([name, *arguments]))
    meant.intersection_update(world.admissible)
    return meant.pop() if len(meant) == 1 else action


def _letters(name: str) -> str:
    """So that `pick up`, `pick_up` and `pickup` are all `pick-up`."""
    return re.sub("[-_]", "", name)
