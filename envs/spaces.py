"""A Gymnasium space for any string; the stock `Text` space rejects `go north`."""

from typing import Any

from gymnasium import Space


class AnyText(Space[str]):
    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return "".join(self.np_random.choice(list("abcdefghijklmnopqrstuvwxyz "), size=8))

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AnyText)

    def __repr__(self) -> str:
        return "AnyText()"
