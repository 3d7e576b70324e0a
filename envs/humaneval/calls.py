"""Calls between the hidden tests and the solution, each in its own process.

Values cross as JSON, and only the plain types below are built from it. Any other object stays
where it is, behind a `Remote`. It is joined into both programs, so it imports nothing of ours.
"""

import builtins
import numbers
import operator
import time
from collections import Counter, OrderedDict, deque, namedtuple
from collections.abc import Callable, KeysView
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mulligan.envs.humaneval.channel import Channel, Scope

# In both tables, a subclass comes before its base.
_MUTABLE = {k.__name__: k for k in (OrderedDict, Counter, dict, list, deque, set, bytearray)}
# Each type, how to take a value apart, and how to build it from those parts.
_IMMUTABLE: dict[str, tuple[type, Callable[..., Any], Callable[..., Any]]] = {
    "tuple": (tuple, list, lambda *items: items),
    "str": (str, lambda v: [str.__str__(v)], str),
    "int": (numbers.Integral, lambda v: [hex(int(v))], lambda digits: int(digits, 16)),
    "float": (numbers.Real, lambda v: [float(v)], float),
    "complex": (complex, lambda v: [v.real, v.imag], complex),
    "bytes": (bytes, lambda v: [v.hex()], bytes.fromhex),
    "frozenset": (frozenset, list, lambda *items: frozenset(items)),
    "keys": (KeysView, list, lambda *items: dict.fromkeys(items).keys()),
    "range": (range, lambda v: [v.start, v.stop, v.step], range),
}
# These cross as their text. They are given by module, since importing them takes long.
_AS_TEXT = {
    "Decimal": "decimal",
    "Fraction": "fractions",
    "date": "datetime",
    "datetime": "datetime",
}
_TYPES = {k.__name__: k for k in (bool, int, float, complex, str, bytes, list, tuple, dict, set)}


class Remote:
    """An object in the other process. It has no comparisons, so it is equal only to itself."""

    def __init__(self, peer: "Peer", number: int) -> None:
        self._peer, self._number = peer, number

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._peer.ask("call", self, arguments, keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Such as the hooks by which numpy would read or compare it.
            raise AttributeError(name)
        return self._peer.ask("getattr", self, name)

    def __iter__(self) -> Any:
        return self._peer.ask("iter", self)

    def __next__(self) -> Any:
        return self._peer.ask("next", self)

    def __bool__(self) -> Any:
        return self._peer.ask("bool", self)


class Peer:
    """One end. The solution's lends out its function, as the object number 0."""

    def __init__(self, channel: Channel, scope: Scope, *lent: object) -> None:
        self.channel, self.scope, self.lent = channel, scope, list(lent)
        self._operations: dict[str, Any] = {"iter": iter, "next": next, "bool": bool}
        self._operations["call"] = lambda function, given, named: function(*given, **named)
        if lent:  # Never at the tests' end, where attributes would lead to the answers.
            self._operations["getattr"] = getattr

    def ask(self, operation: str, *arguments: Any) -> Any:
        values = Values(self)
        self.channel.send(operation=operation, arguments=values.pack(arguments))
        reply = self.serve()
        for number, items in reply["changed"]:
            values.fill(values.mutable[number], items)
        if "raised" not in reply:
            return values.unpack(reply["result"])
        found = (self.scope.get(name, vars(builtins).get(name)) for name in reply["raised"])
        kind = next((k for k in found if isinstance(k, type) and issubclass(k, Exception)), None)
        if not kind or (kind is StopIteration and operation != "next"):  # It would end a `map`.
            kind = RuntimeError
        raise kind.__new__(kind, *values.unpack(reply["result"]))

    def serve(self) -> Any:
        """Do what the other end asks, until it sends a reply instead."""
        while "operation" in (message := self.channel.receive()):
            values, reply = Values(self), {}
            arguments = values.unpack(message["arguments"])
            before = list(map(items_of, values.mutable))
            try:
                result = self._operations[message["operation"]](*arguments)
            except Exception as error:
                result, reply = error.args, {"raised": [k.__name__ for k in type(error).__mro__]}
            changed = [
                (number, list(map(values.pack, now)))
                for number, then in enumerate(before)
                if len(now := items_of(values.mutable[number])) != len(then)
                or any(map(operator.is_not, now, then))
            ]
            packed = values.pack(result)
            self.channel.send(changed=changed, result=packed, cpu=time.process_time(), **reply)
        return message


class Values:
    """Those of one call. Both ends number the mutable ones alike, so that changes carry over."""

    def __init__(self, peer: Peer) -> None:
        self.peer, self.mutable, self._numbers = peer, list[Any](), dict[int, int]()

    def pack(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, float, str) or (kind is int and value.bit_length() < 64):
            return value
        if id(value) in self._numbers:
            return ["again", self._numbers[id(value)]]
        if kind is Remote:
            return ["yours", value._number]
        if kind is type and value in _TYPES.values():
            return ["type", value.__name__]
        if _AS_TEXT.get(kind.__name__) == kind.__module__:
            return ["text", kind.__name__, str(value)]
        if kind.__module__ == "numpy" and hasattr(value, "ravel"):
            items = tuple(value.ravel().tolist())
            if not value.shape:
                return self.pack(items[0])
            return ["array", self.pack(items), self.pack(value.shape)]
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return ["namedtuple", *map(self.pack, (value._fields, tuple(value)))]
        for name, container in _MUTABLE.items():
            if isinstance(value, container):
                return [name, *map(self.pack, items_of(self._number(value)))]
        for name, (base, parts, _) in _IMMUTABLE.items():
            if isinstance(value, base):
                return [name, *map(self.pack, parts(value))]
        if kind.__name__ in self.peer.channel.job["classes"] and hasattr(value, "__dict__"):
            return ["instance", kind.__name__, *map(self.pack, items_of(self._number(value)))]
        self.peer.lent.append(value)
        return ["mine", len(self.peer.lent) - 1]

    def unpack(self, data: Any) -> Any:
        if not isinstance(data, list):
            return data
        name, *parts = data
        if name in _MUTABLE:
            return self.fill(self._number(_MUTABLE[name]()), parts)
        if name == "instance" and parts[0] in self.peer.channel.job["classes"]:
            kind = self.peer.scope.get(parts[0]) or type(parts[0], (), {})
            return self.fill(self._number(object.__new__(kind)), parts[1:])
        builders: dict[str, Callable[..., Any]] = {
            "again": self.mutable.__getitem__,
            "yours": self.peer.lent.__getitem__,
            "mine": lambda number: Remote(self.peer, number),
            "type": _TYPES.__getitem__,
            "text": from_text,
            "array": lambda items, shape: __import__("numpy").array(items).reshape(shape),
            "namedtuple": lambda fields, items: namedtuple("Tuple", fields, rename=True)(*items),
        }
        return (builders.get(name) or _IMMUTABLE[name][2])(*map(self.unpack, parts))

    def fill(self, value: Any, packed: list[Any]) -> Any:
        items, store = list(map(self.unpack, packed)), store_of(value)
        store.clear()
        if isinstance(store, dict):
            store.update({items[n]: items[n + 1] for n in range(0, len(items), 2)})
        elif isinstance(store, set):
            store.update(items)
        else:
            store.extend(items)
        return value

    def _number(self, value: Any) -> Any:
        self._numbers[id(value)] = len(self.mutable)
        self.mutable.append(value)
        return value


def from_text(name: str, text: str) -> Any:
    kind = getattr(__import__(_AS_TEXT[name]), name)
    return getattr(kind, "fromisoformat", kind)(text)


def store_of(value: Any) -> Any:
    return value if isinstance(value, tuple(_MUTABLE.values())) else vars(value)


def items_of(value: Any) -> list[Any]:
    """A mapping's keys and values come in turn, as do an instance's attributes."""
    store = store_of(value)
    return (
        [part for pair in store.items() for part in pair] if isinstance(store, dict) else [*store]
    )
