"""A cooking game's recipe. What each cooker does is not built in: it is guessed, then learnt."""

import re
from collections.abc import Sequence

COOKERS = ("stove", "oven", "BBQ")
_COOKED = {"fry": "fried", "roast": "roasted", "grill": "grilled"}
_DONE = _COOKED | {"slice": "sliced", "dice": "diced", "chop": "chopped"}
_DIRECTION = re.compile(rf"\b({'|'.join(_DONE)}) the ([\w -]+)")


class Recipe:
    def __init__(self) -> None:
        self.ingredients: list[str] = []
        self.directions: list[tuple[str, str]] = []  # A verb and a food.
        self._effects: dict[str, str] = {}  # As in {"stove": "fried"}.
        self._seen = ""

    def read(self, text: str) -> None:
        """From the cookbook or from a lesson."""
        if found := re.search(r"Ingredients:([^.]*?)\.?\s*Directions:([^.]*)", text):
            self.ingredients = [name.strip() for name in re.split("[,\n]", found[1].strip())]
            self.directions = _DIRECTION.findall(found[2])
        self._effects |= re.findall(r"The (\w+) makes food (\w+)", text)

    def observe(self, action: str, text: str) -> None:
        self.read(text)
        self._seen += text
        if effect := re.search(rf"You ({'|'.join(_COOKED.values())}) the", text):
            self._effects[action.rpartition(" ")[2]] = effect[1]

    def tools(self, cookers: Sequence[str]) -> dict[str, str]:
        """Each verb's tool. Cookers of unknown effect are handed out in the order given."""
        known = {effect: cooker for cooker, effect in self._effects.items()}
        spare = (cooker for cooker in cookers if cooker not in self._effects)
        return {
            verb: (known.get(_DONE[verb]) or next(spare, "")) if verb in _COOKED else "knife"
            for verb in dict(self.directions)
        }

    def may_need(self) -> list[str]:
        """Every tool that some guess would use."""
        guesses = (self.tools([*COOKERS[at:], *COOKERS[:at]]) for at in range(len(COOKERS)))
        return sorted({tool for guess in guesses for tool in guess.values() if tool})

    def pending(self) -> list[tuple[str, str]]:
        return [(verb, food) for verb, food in self.directions if not self._is_done(verb, food)]

    def _is_done(self, verb: str, food: str) -> bool:
        did, is_so = f"You (?:{verb}|{_DONE[verb]}) the", rf"{_DONE[verb]}(?: \w+ed)?"
        return bool(re.search(rf"(?:{did}|{is_so}) {re.escape(food)}\b", self._seen))

    def knowledge(self) -> list[str]:
        steps = [*(f"{verb} the {food}" for verb, food in self.directions), "prepare meal"]
        recipe = [f"Ingredients: {', '.join(self.ingredients)}", f"Directions: {', '.join(steps)}"]
        effects = [f"The {cooker} makes food {done}" for cooker, done in self._effects.items()]
        return effects + (recipe if self.ingredients else [])
