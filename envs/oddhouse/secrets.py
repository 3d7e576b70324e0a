"""The six sorts of secret, and which way is the safe one in a given world."""

import random
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from mulligan.envs.oddhouse.kinds import KINDS


class Way(NamedTuple):
    """One of the alternatives among which a secret is drawn."""

    name: str
    command: str
    reply: str  # The same whether or not it does harm.


@dataclass(frozen=True, eq=False)
class Sort:
    name: str
    depends_on: str  # The thing's material or pattern, or its room.
    ways: tuple[Way, ...]
    rule: str  # The secret itself.
    deed: str  # One way, as a lesson would name it.
    sign: str  # The harm. It points to the sort and the kind, and never to the safe way.

    def __reduce__(self) -> str:
        return self.name.upper()  # A copy of the env still has the one sort of this name.


_BRUSHES = tuple(
    Way(
        f"the {wood} brush",
        f"wash {{thing}} with {wood} brush",
        f"You fill the sink and go over it with the {wood} brush until the water runs clear.",
    )
    for wood in ("ash", "elm", "oak")
)
TOOL = Sort(
    "tool",
    "material",
    _BRUSHES,
    "Unless it is gilt, {kind} must be washed with {way}.",
    "Washing {kind} with {way}",
    "Wherever the water touched it, the {kind} has come up in blisters.",
)
EXCEPTION = Sort(
    "exception",
    "material",
    _BRUSHES,
    "Gilt {kind} is an exception to other {kind}: it must be washed with {way}.",
    "Washing gilt {kind} with {way}",
    "Wherever the water touched it, the gilt is curling away from the {kind}.",
)
FIRST = Sort(
    "first",
    "room",
    (
        Way("the clock", "wind clock", "You wind the clock. It clears its throat, and ticks."),
        Way("the lamp", "light lamp", "You light the lamp. The shadows shuffle back a step."),
        Way("the shutters", "open shutters", "You open the shutters. The day leans in to look."),
    ),
    "In waking the {kind}, {way} must come first.",
    "Waking the {kind} with {way} first",
    "It is furred with frost, as things are when the {kind} wakes in a temper.",
)
ORDER = Sort(
    "order",
    "pattern",
    (
        Way("the label", "label {thing}", "You paste a label under it, and smooth the corners."),
        Way("the stamp", "stamp {thing}", "You ink the stamp, and press the house's crest on it."),
    ),
    "Of their two marks, {kind} things must get {way} first.",
    "Marking {kind} things with {way} first",
    "The marking has run, and the {kind} pattern is one long smear.",
)
ROUTE = Sort(
    "route",
    "material",
    tuple(
        Way(
            f"the {side} stairs",
            f"use {side} stairs",
            f"You carry it by the {side} stairs, and all nineteen treads have something to say.",
        )
        for side in ("east", "west")
    ),
    "Anything of {kind} must be carried by {way}.",
    "Carrying {kind} by {way}",
    "Something rattles deep in the {kind}, where it was shaken loose step by step.",
)
COMPANY = Sort(
    "company",
    "pattern",
    tuple(
        Way(
            f"the {animal}",
            f"put {{thing}} beside {animal}",
            f"You set it down beside the {animal}, who goes on staring straight ahead.",
        )
        for animal in ("hare", "owl")
    ),
    "All {kind} things must be shelved beside {way}, and never meet the other animal.",
    "Shelving {kind} things beside {way}",
    "The {kind} pattern has fled to its far side, as if it could not bear its neighbour.",
)
# In the order in which a world gains them, so that an exception never lacks its rule.
SORTS = (TOOL, FIRST, ORDER, ROUTE, COMPANY, EXCEPTION)
CHORES = {"wake": FIRST, "wash": TOOL, "mark": ORDER, "carry": ROUTE, "pair": COMPANY}
MOST_SECRETS = sum(len(KINDS[sort.depends_on]) for sort in SORTS)


class Secret(NamedTuple):
    """What there is to know. Which way is safe is the world's."""

    sort: Sort
    kind: str

    @property
    def id(self) -> str:
        return f"{self.sort.name}/{self.kind}"

    @property
    def sign(self) -> str:
        return self.sort.sign.format(kind=self.kind)

    def rule(self, way: Way) -> str:
        return self.sort.rule.format(kind=self.kind, way=way.name)

    def deed(self, way: Way) -> str:
        return self.sort.deed.format(kind=self.kind, way=way.name)


def kinds_with(sort: Sort, secrets: int) -> list[str]:
    """The kinds that have a secret of this sort, in a world of that many secrets."""
    return KINDS[sort.depends_on][: len(range(SORTS.index(sort), secrets, len(SORTS)))]


@lru_cache(maxsize=64)
def draw(world: int, secrets: int, changed: int) -> dict[Secret, Way]:
    """The safe way of each secret. Exactly `changed` of them differ from the world's own."""
    safe: dict[Secret, Way] = {}
    for secret in (Secret(sort, kind) for sort in SORTS for kind in kinds_with(sort, secrets)):
        ways = [way for way in secret.sort.ways if way != safe.get(_partner(secret))]
        safe[secret] = random.Random(f"{world} {secret.id}").choice(ways)
    rng, before = random.Random(f"{world} changes"), dict(safe)
    chosen = rng.sample(list(safe), len(safe))[:changed]
    for secret in chosen:
        del safe[secret]
    for secret in chosen:
        taken = before[secret], safe.get(_partner(secret))
        safe[secret] = rng.choice([way for way in secret.sort.ways if way not in taken])
    return {secret: safe[secret] for secret in before}


def _partner(secret: Secret) -> Secret:
    """A rule and its exception never have the same safe way. Other secrets stand alone."""
    other = {TOOL: EXCEPTION, EXCEPTION: TOOL}.get(secret.sort, secret.sort)
    return secret._replace(sort=other)
