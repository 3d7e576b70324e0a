"""Words for a known number of things, so that worlds differ in their words too."""

import random


class Names:
    """Each of `count` things has several of these words, and a world calls it by one of them."""

    def __init__(self, count: int, words: str) -> None:
        self.count, self._words = count, words.split()

    def draw(self, seed: str) -> list[str]:
        rng = random.Random(f"{seed} {self._words[0]}")
        return [rng.choice(self._words[thing :: self.count]) for thing in range(self.count)]

    def number(self, word: str) -> int:
        """Of the thing, from 0. It says nothing about any rule."""
        return self._words.index(word) % self.count
