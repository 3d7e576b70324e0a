"""All that needs TextWorld itself, which takes seconds to start. It runs in a `Child`.

A game leaves here as a story file and a description in plain data, which `Logic` reads.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import textworld
from textworld import challenges, generator

ATTEMPTS = 20
SEARCH_LIMIT = 200  # A usual quest needs about one for each of its steps.


class BoundedSearch(generator.ChainingOptions):  # type: ignore[misc]
    """On some maps the search for a quest never ends. A count, unlike a clock, is repeatable."""

    asked = 0

    def get_rules(self, depth: int) -> Any:
        self.asked += 1
        if self.asked > SEARCH_LIMIT:
            raise generator.QuestGenerationError
        return super().get_rules(depth)


class Maker:
    def generate(self, kind: str, settings: dict[str, Any], seed: int) -> tuple[Any, bytes]:
        """A game's description and story file, or the reason for there being none."""
        for attempt in range(ATTEMPTS):
            options = textworld.GameOptions()
            options.chaining = BoundedSearch()
            options.seeds = seed if attempt == 0 else hash((seed, attempt)) % 2**32
            textworld.g_rng.set_seed(seed)
            try:
                game = GENERATORS[kind](settings, options)
            except generator.QuestGenerationError:  # The map has no room for the quest.
                continue
            options.path, options.force_recompile = "./game.z8", True
            story = Path(generator.compile_game(game, options)).read_bytes()
            return describe(game), story
        return f"no quest of that length fitted any of {ATTEMPTS} maps", b""

    def read(self, text: str) -> Any:
        """The description of a saved game, or the reason for there being none."""
        try:
            return describe(textworld.Game.deserialize(json.loads(text)))
        except Exception as error:
            return f"{type(error).__name__}: {str(error)[:200]}"


def cooking(settings: dict[str, Any], options: Any) -> Any:
    game = challenges.cooking.make(settings | {"recipe_seed": 0}, options)
    moves = game.metadata["walkthrough"]  # It opens a door again each time that it passes.
    repeats = {at for at, m in enumerate(moves) if m.startswith("open ") and m in moves[:at]}
    game.metadata["walkthrough"] = [move for at, move in enumerate(moves) if at not in repeats]
    return game


def coins(settings: dict[str, Any], options: Any) -> Any:
    game = challenges.coin_collector.make(settings, options)
    game.objective = "Find the coin and take it."  # TextWorld's own lists every move.
    return game


def treasure(settings: dict[str, Any], options: Any) -> Any:
    game = challenges.treasure_hunter.make(settings, options)
    (held,) = game.quests[0].win_events[0].actions[-1].added
    game.objective = f"Find the {game.infos[held.arguments[0].name].name} and take it."
    return game


def quest(settings: dict[str, Any], options: Any) -> Any:
    options.nb_rooms, options.nb_objects = settings["world_size"], settings["nb_objects"]
    options.quest_length = settings["quest_length"]
    options.grammar.only_last_action = settings["only_last_action"]
    options.grammar.allowed_variables_numbering = True  # Or large worlds run out of names.
    return generator.make_game(options)


GENERATORS = {"cooking": cooking, "coins": coins, "treasure": treasure, "quest": quest}


def describe(game: Any) -> dict[str, Any]:
    kb, state = game.kb, game.world.state
    things = sorted({*state.variables, *kb.types.constants_mapping.values()})
    goals = [quest for quest in game.quests if quest.win_events and not quest.optional]
    described = {
        "objective": game.objective,
        "names": {thing.name: name_of(game, thing.name) for thing in things},
        "kinds": {
            kind.name: [t.name for t in things if kb.logic.types.get(t.type).is_subtype_of(kind)]
            for kind in kb.logic.types
        },
        "facts": atoms(state.facts),
        "rules": [rule_of(kb, rule) for rule in kb.rules.values()],
        "goals": [[atoms(e.condition.preconditions) for e in goal.win_events] for goal in goals],
        "max_score": game.max_score if game.max_score < float("inf") else None,
    }
    # Compiled bytes differ between builds of one game, and so cannot be its fingerprint.
    wording = sorted((id, info.desc or "") for id, info in game.infos.items())
    content = json.dumps([described, wording], sort_keys=True).encode()
    fingerprint = hashlib.sha256(content).hexdigest()[:16]
    whole = described | {"fingerprint": fingerprint, "walkthrough": game.walkthrough}
    return dict(json.loads(json.dumps(whole)))  # As the cache gives it back: no NumPy strings.


def name_of(game: Any, id: str) -> str:
    return str(game.infos[id].name or "") if id in game.infos else ""


def rule_of(kb: Any, rule: Any) -> dict[str, Any]:
    before, after = set(rule.preconditions), set(rule.postconditions)
    slots = [slot for predicate in before | after for slot in predicate.parameters]
    return {
        "command": kb.inform7_commands[rule.name],
        "event": kb.inform7_events[rule.name],
        "kinds": dict(sorted((slot.name, slot.type) for slot in slots)),
        "needs": atoms(before),
        "removes": atoms(before - after),
        "adds": atoms(after - before),
    }


def atoms(facts: Any) -> list[list[str]]:
    return sorted([fact.name, *fact.names] for fact in facts)
