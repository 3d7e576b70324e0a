"""A Gymnasium space for any string; the stock `Text` space rejects `go north`."""

import multiprocessing
from collections.abc import Sequence
from typing import Any

from gymnasium import Space
from gymnasium.vector import utils
from gymnasium.wrappers.utils import create_zero_array

SHARED_BYTES = 1 << 20  # For one observation of an asynchronous vector env.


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


class _SharedTexts(Sequence[str]):
    """Strings in shared memory. `AsyncVectorEnv` reads its buffer once and returns deep copies of
    that reading ever after, so the reading has to be a live view."""

    def __init__(self, count: int, context: Any) -> None:
        self._sizes = context.RawArray("i", count)
        self._slots = [context.RawArray("c", SHARED_BYTES) for _ in range(count)]

    def write(self, index: int, text: str) -> None:
        data = text.encode(errors="surrogatepass")
        if len(data) > SHARED_BYTES:
            raise ValueError(
                "An observation is over the 1 MB of shared memory. "
                "Pass vector_kwargs={'shared_memory': False} to make_vec."
            )
        self._slots[index][: len(data)], self._sizes[index] = data, len(data)

    def __len__(self) -> int:
        return len(self._slots)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        return self._slots[index][: self._sizes[index]].decode(errors="surrogatepass")

    def __deepcopy__(self, memo: Any) -> tuple[str, ...]:
        return tuple(self)


def _create(space: AnyText, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return _SharedTexts(n, ctx)


def _write(space: AnyText, index: int, value: str, shared_memory: _SharedTexts) -> None:
    shared_memory.write(index, value)


utils.create_shared_memory.register(AnyText, _create)
utils.read_from_shared_memory.register(AnyText, lambda space, shared_memory, n=1: shared_memory)
utils.write_to_shared_memory.register(AnyText, _write)
create_zero_array.register(AnyText, lambda space: "")  # The padding of frame stacks and delays.
