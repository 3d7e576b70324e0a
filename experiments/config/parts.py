"""A part is what a setting names, with its own settings. It is found, checked and built here."""

import functools
import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, cast

from mulligan.agents.actors.react import ReAct
from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import Ask
from mulligan.arguments import Parameters, convert
from mulligan.experiments.config.settings import SETTINGS, is_short
from mulligan.experiments.config.storing import stands_for_python
from mulligan.experiments.config.values import as_table
from mulligan.inputs import InputError, load_object, unknown
from mulligan.memory import catalog
from mulligan.memory.contract import Traits

Kind = Literal["actor", "evaluator", "reflector", "memory", "model"]
AGENT = "agent"

METHODS: dict[Kind, tuple[str, ...]] = {
    "actor": ("act",),
    "evaluator": ("evaluate",),
    "reflector": ("reflect",),
    "memory": ("recall", "remember"),
    "model": ("complete",),
}
BUILT_IN: dict[Kind, dict[str, str | None]] = {
    "actor": {
        "react": "mulligan.agents.actors.react:ReAct",
        "act": "mulligan.agents.actors.react:Act",
        "choose": "mulligan.agents.actors.react:Choose",
        "cot": "mulligan.agents.actors.react:ChainOfThought",
        "plan": "mulligan.agents.actors.plan:Planner",
        "tools": "mulligan.agents.actors.tools:ToolCaller",
        "rules": "mulligan.agents.baseline:RuleActor",
        AGENT: "mulligan.experiments.running.outside.agent:Agent",
    },
    "evaluator": {
        "watch": "mulligan.agents.evaluators.progress:Watch",
        "progress": "mulligan.agents.evaluators.progress:Progress",
        "paper": "mulligan.agents.evaluators.simple:Paper",
        "repeat": "mulligan.agents.evaluators.simple:Repeat",
        "none": "mulligan.agents.evaluators.simple:Never",
        "model": "mulligan.agents.evaluators.model:ModelEvaluator",
    },
    "reflector": {
        "model": "mulligan.agents.reflectors.model:ModelReflector",
        "rules": "mulligan.agents.baseline:RuleReflector",
        "facts": "mulligan.agents.reflectors.facts:FactsReflector",
        "none": None,
    },
    "memory": {name: f"mulligan.memory.{where}" for name, where in catalog.BUILT_IN.items()},
    "model": {},
}
# What the run hands to a constructor that names it, beside the settings.
_TO_ALL = {"model", "seed", "prompts"}
_PROXY = {"base_url", "api_key"}
HANDED: dict[Kind, set[str]] = {
    "actor": {*_TO_ALL, *_PROXY, "critic", "env_baseline", "agent_host"},
    "evaluator": {*_TO_ALL, "env_patience"},
    "reflector": {*_TO_ALL, "past", "demonstration", "rewinds", "for_other_tasks", "env_baseline"},
    "memory": {*_TO_ALL, *_PROXY, *"entries embed folder donor task_secrets new_learner".split()},
    "model": {"seed"},
}


@dataclass(frozen=True)
class Part:
    kind: Kind
    use: Any  # A built-in name, `file.py:Class`, or from Python a class, a function or an object.
    table: dict[str, Any] = field(default_factory=dict)  # Its own settings, as they were given.

    @classmethod
    def of(cls, kind: Kind, value: Any) -> "Part":
        table = dict(as_table(value))
        return cls(kind, table.pop("use", None), table)

    def __getstate__(self) -> dict[str, Any]:
        # A cluster's workers import `file.py:Class` for themselves.
        return {"kind": self.kind, "use": self.use, "table": self.table}

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.use, str) and self.use in BUILT_IN[self.kind]

    @functools.cached_property
    def found(self) -> Any:
        """The class, factory or object. None for the reflector `none`."""
        found = self._load() if isinstance(self.use, str) else self.use
        is_factory = inspect.isroutine(found) or isinstance(found, functools.partial)
        if not (is_factory or (found is None and self.is_built_in)):
            _require_methods(self.kind, found)
        return found

    @property
    def name(self) -> str:
        return _name_of(self.found)

    @property
    def is_shared(self) -> bool:
        """Whether it is one object that all episodes use, rather than a way to build one."""
        return not inspect.isclass(self.found) and hasattr(self.found, METHODS[self.kind][0])

    @functools.cached_property
    def traits(self) -> Traits:
        return Traits.of(_unwrapped(self.found))

    @functools.cached_property
    def open_arguments(self) -> Parameters:
        """Those that neither its table nor a `functools.partial` fixes."""
        fixed = {*self.table, *getattr(self.found, "keywords", ())}
        return {name: p for name, p in self.parameters.items() if name not in fixed}

    @functools.cached_property
    def asks(self) -> dict[str, bool]:
        """The arguments that the run gives it, and whether each is required.

        A default shows that an argument is the part's own, so only a setting that is meant for
        this kind of part replaces one.
        """
        meant = {*HANDED[self.kind], *(name for name in SETTINGS if is_short(name, self.kind))}
        free = {name for name, p in self.open_arguments.items() if _is_free(p)}
        meant -= ({"folder"} - free) | (set() if free >= _PROXY else _PROXY)
        return {
            name: p.default is p.empty
            for name, p in self.open_arguments.items()
            if p.default is p.empty or name in meant or (name == "max_steps" and p.default is None)
        }

    def takes(self, name: str) -> bool:
        """Whether it asks the run for this. A default other than None shows another meaning."""
        return name in self.asks and _is_free(self.parameters[name])

    @functools.cached_property
    def uses_proxy(self) -> bool:
        return HANDED[self.kind] & self.asks.keys() >= _PROXY or "agent_host" in self.asks

    @functools.cached_property
    def calls_model(self) -> bool:
        """Whether it is given a way to call the run's model."""
        return "model" in self.asks or self.uses_proxy

    def accepts(self, key: str) -> bool:
        """Whether its own table may have this key."""
        return key in self.parameters or self._signature[1]

    @functools.cached_property
    def own(self) -> dict[str, Any]:
        """Its own settings, each checked and converted as its constructor's annotation says."""
        return {key: self._checked(key, value) for key, value in self.table.items()}

    @property
    def parameters(self) -> Parameters:
        return self._signature[0]

    def build(self, offered: Mapping[str, Any]) -> Any:
        if self.is_shared:
            return self.found
        given = {
            name: offered.get(name)
            for name, required in self.asks.items()
            if required or offered.get(name) is not None
        }
        built = self.found(**given, **_copied(self.own))
        _require_methods(self.kind, built)
        return built

    @functools.cached_property
    def _signature(self) -> tuple[Parameters, bool]:
        return ({}, False) if self.found is None or self.is_shared else _parameters(self.found)

    def _load(self) -> Any:
        kind, use = self.kind, self.use
        if use.startswith("<python"):
            raise InputError(
                f"The {kind} {use} was passed from Python. Pass it again, as in "
                f"mulligan.resume(folder, {kind}=...)."
            )
        if use.endswith(".py"):
            raise InputError(f"Name the {kind}'s class too, as in {use}:My{kind.title()}.")
        if ":" not in use and not self.is_built_in:
            raise unknown(kind, use, BUILT_IN[kind])
        target = BUILT_IN[kind].get(use, use)
        return target and load_object(target)

    def _checked(self, key: str, value: Any) -> Any:
        named, takes_others = self._signature
        name = self.use if self.is_built_in else self.name
        settable = [n for n, p in named.items() if p.annotation not in (Ask, Prompts)]
        settable = [n for n in settable if not (self.is_built_in and n in HANDED[self.kind])]
        if key in named and key not in settable:
            fix = f" Set {key} beside it, for the run or the arm." if key in SETTINGS else ""
            raise InputError(f"The {self.kind} {name} is handed its {key} by the run.{fix}")
        if stands_for_python(value):
            raise InputError(
                f"The setting {self.kind}.{key} was passed from Python. Pass it again, as in "
                f"mulligan.resume(folder, {self.kind}={{{key!r}: ...}})."
            )
        is_default = value is None and key in named and named[key].default is None
        if _holds_none(value) and not is_default:
            raise InputError(
                f"The setting {self.kind}.{key} holds None, which a settings file cannot. Make "
                "that the argument's default, or use another value."
            )
        if key not in named:
            if takes_others:
                return value
            if not settable:
                raise InputError(f"The {self.kind} {name} has no settings, and was given {key!r}.")
            raise unknown(f"setting of the {self.kind} {name},", key, settable)
        return convert("setting", f"{self.kind}.{key}", value, named[key].annotation)


def is_agent(actor: Any) -> bool:
    return bool(as_table(actor).get("use") == AGENT)


def is_own_model(model: Any) -> bool:
    """Else it is the name of one at an endpoint."""
    use = as_table(model).get("use")
    return use is not None and (not isinstance(use, str) or bool(re.search(r"\.py:|^<", use)))


def is_ours(setting: str, value: dict[str, Any], key: str) -> bool:
    """Whether this key of a part's table goes to a built-in part, or to a subclass of ReAct."""
    if value.get("use") is None:
        return True
    parts = [part for part in parts_of(setting, value) if part.is_built_in or _is_react(part.found)]
    return any(key in part.parameters for part in parts)


def split_names(text: str) -> list[str]:
    """Commas part evaluators, except in the path of a file."""
    names = [""]
    for piece in text.split(","):
        is_whole = names[-1].strip() in BUILT_IN["evaluator"] or re.search(r":\w+\s*$", names[-1])
        if names[-1] and (is_whole or ".py:" not in text):
            names.append("")
        names[-1] += f",{piece}" if names[-1] else piece
    return [name.strip() for name in names]


def parts_of(setting: str, value: Any) -> list[Part]:
    """Those that a setting names. A table for several evaluators goes to those with its keys."""
    if setting.endswith("model"):
        return [Part.of("model", value)] if is_own_model(value) else []
    whole = Part.of(cast(Kind, setting), value)
    listed = split_names(whole.use) if isinstance(whole.use, str) else whole.use
    if setting != "evaluator" or not isinstance(listed, list) or listed == [whole.use]:
        return [whole]
    parts = [Part.of("evaluator", item) for item in listed]
    named = {name for part in parts for name in part.parameters}
    if strangers := set(whole.table) - named:
        raise unknown("setting of the evaluators,", min(strangers), named)
    return [
        Part(p.kind, p.use, p.table | {k: v for k, v in whole.table.items() if k in p.parameters})
        for p in parts
    ]


def _parameters(factory: Any) -> tuple[Parameters, bool]:
    """A constructor's named arguments, and whether it takes any others."""
    try:
        listed = inspect.signature(factory, eval_str=True).parameters.values()
    except Exception:  # Annotations that are remarks, or that only a type checker resolves.
        listed = inspect.signature(factory).parameters.values()
    named = {
        p.name: p.replace(annotation=Any) if p.annotation is p.empty else p
        for p in listed
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    }
    takes_others = any(p.kind is p.VAR_KEYWORD for p in listed)
    if takes_others and _extends_ours(factory):
        # Its `**kwargs` stand for what the class above it asks for.
        _, above, *_ = (base for base in _unwrapped(factory).__mro__ if "__init__" in vars(base))
        inherited, takes_others = _parameters(above)
        return inherited | named, takes_others
    return named, takes_others


def _is_free(parameter: inspect.Parameter) -> bool:
    return parameter.default is parameter.empty or parameter.default is None


def _unwrapped(factory: Any) -> Any:
    return factory.func if isinstance(factory, functools.partial) else factory


def _extends_ours(factory: Any) -> bool:
    bases = getattr(_unwrapped(factory), "__mro__", ())
    return any(base.__module__.startswith("mulligan.") for base in bases)


def _is_react(factory: Any) -> bool:
    return inspect.isclass(kind := _unwrapped(factory)) and issubclass(kind, ReAct)


def _holds_none(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value
    return any(map(_holds_none, items)) if isinstance(value, dict | list | tuple) else value is None


def _copied(value: Any) -> Any:
    """No episode may change a list or a table that the next one is given."""
    if type(value) is dict:
        return {key: _copied(item) for key, item in value.items()}
    return type(value)(map(_copied, value)) if type(value) in (list, set) else value


def _name_of(found: Any) -> str:
    found = _unwrapped(found)
    return str(getattr(found, "__name__", type(found).__name__))


def _require_methods(kind: Kind, part: Any) -> None:
    for method in METHODS[kind]:
        if not callable(getattr(part, method, None)):
            raise InputError(f"{_name_of(part)} cannot be the {kind}: it has no {method}() method.")
