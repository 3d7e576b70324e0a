"""Prompt templates. A user replaces one by putting a file of the same name in a folder."""

import functools
import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import jinja2
import jinja2.meta
import jinja2.nodes
from jinja2.sandbox import SandboxedEnvironment

from mulligan.agents.forms import read_form
from mulligan.agents.models.faults import BadReply
from mulligan.agents.protocols import Ask, Turn, View
from mulligan.agents.reply import without_thinking
from mulligan.agents.transcript import RUNS_ON, quote, shrinking
from mulligan.inputs import InputError, read_text, unknown
from mulligan.records import Episode
from mulligan.tokens import fit_tokens

F = TypeVar("F")

_HERE = Path(__file__).parent
_TASK = "instructions objective objective_in_intro lessons latest_is_last max_steps"
_ACTOR = f"{_TASK} multiline json style tell_limit asked_forms"
_EPISODE = f"{_TASK} intro steps left_out"
_VERDICT = "won result cut reason evidence rejected"
_ENDED = f"{_EPISODE} won failed reason"
VARIABLES = {
    **dict.fromkeys(["system", "react", "act", "cot", "tools"], _ACTOR),
    "observation": "observation note",
    "closing": "admissible plan draft critique reask thought multiline json style",
    "plan": "plan critique",
    "critique": f"{_EPISODE} draft kind",
    "evaluate": _EPISODE,
    "transcript": _EPISODE,
    "reflector": "instructions won general",
    "reflect": f"{_EPISODE} {_VERDICT} general carry_forward demonstration rewinds multiline",
    "blame": "length replayed",
    "objection": "invented repeated",
    "distil": f"{_EPISODE} earlier",
    "example": f"{_ENDED} thoughts",
    **dict.fromkeys(["attempt", "judge"], _ENDED),
    "agent": f"{_TASK} whole intro steps admissible steps_left over won failed reason",
}
IN_PLAY = tuple(VARIABLES)[: tuple(VARIABLES).index("reflector")]  # These affect a first trial.
_AGAIN = (
    "\n\nAn earlier answer to this, which is not shown, could not be used. {} Answer in exactly "
    "the form that is given above."
)
_STEPS = [Turn("text", "text", "text")]
_SAMPLES: dict[str, Any] = {
    **dict.fromkeys(["lessons", "admissible", "rejected", "invented", "earlier"], ("text",)),
    "asked_forms": (),
    **dict.fromkeys(["max_steps", "left_out", "reask", "words", "length", "replayed"], 1),
    "steps_left": 1,
    **dict.fromkeys(["won", "json", "multiline", "general", "objective_in_intro"], False),
    "style": "react",
    "steps": _STEPS,
    "evidence": [1],
    "demonstration": {"won": True, "objective": "text", "intro": "text", "steps": _STEPS},
}

_MARK = re.compile(
    r"<(?=\s*/?\s*(?:observation|objective|lessons?|commands|episode|demonstration|plan|draft"
    r"|critique|verdict|rules|cheatsheet)\b)",
    re.IGNORECASE,
)


class _Trusted(str):
    """The env's own instructions, whose examples show real marks."""


def _as_data(value: object) -> str:
    """No value can open or close one of the tags that mark it off."""
    return value if isinstance(value, _Trusted) else _MARK.sub("&lt;", str(value))


class Prompts:
    """The text of every template, by name."""

    def __init__(self, texts: Mapping[str, str], reasks: int = 0) -> None:
        self.texts, self._reasks = dict(texts), reasks

    @classmethod
    def load(cls, folder: str | None, homes: Sequence[Path], item: object) -> "Prompts":
        """The built-in templates, with those in `folder` in their place.

        Memories keep theirs in `homes`. An `item` stands for whatever those loop over.
        """
        homes = [_HERE, *homes]
        built_in = {name: text for home in homes for name, text in _built_in(home).items()}
        own = _replacements(Path(folder), built_in) if folder else {}
        prompts = cls(built_in | {name: text for name, (_, text) in own.items()})
        samples = {name: _samples(name, built_in[name], item) for name in own}
        for name in own:
            _check(*own[name], samples[name])
        for name in own:  # Now, and not once the first trial has been paid for.
            prompts.render(name, **samples[name])
        return prompts

    def render(self, name: str, **values: Any) -> str:
        if "instructions" in values:
            values["instructions"] = _Trusted(values["instructions"])
        try:
            return _template(tuple(self.texts.items()), name).render(values).strip()
        except (jinja2.TemplateError, RecursionError, TypeError, ArithmeticError) as error:
            label = f"{name}.jinja" if name in self.texts else repr(name[:40])
            raise InputError(f"The prompt {label} failed: {error}.") from None

    def asks_own_form(self, style: str) -> bool:
        """Whether the actor is asked to reply in a form of the user's, which its history keeps."""
        ours, texts = _built_in(_HERE), self.texts
        replaced = texts.get(style) != ours.get(style) or "include style" not in texts["system"]
        return replaced or bool(_labels(texts) - _labels(ours))

    def example(self, episode: Episode, tokens: int | None = None, thoughts: bool = False) -> str:
        """A finished episode as a lesson, whole or within so many tokens."""
        text = self.render("example", **_ended(episode), thoughts=thoughts)
        return text if tokens is None else fit_tokens(text, tokens)

    def ask(
        self,
        model: Ask,
        template: str,
        episode: Episode,
        form: type[F],
        accept: Callable[[F], F] = lambda reply: reply,
        **values: Any,
    ) -> F:
        """The model's reply about a finished episode, as `form`: a dataclass, or `str`.

        `template` is a name, or a template's own text. If the context is full, it is given fewer
        steps and `others`. A reply that holds no such JSON object, or for which `accept` raises
        `BadReply`, is asked for again. After the last try that is raised.
        """
        steps, others = len(episode.steps), values.get("others", [])
        whole = max(steps, len(others), 1)

        def send(fault: str, part: int) -> str:
            shown = _ended(episode, math.ceil(steps * part / whole)) | values
            shown |= {"others": others[: math.ceil(len(others) * part / whole)]} if others else {}
            return model(self.render(template, **shown) + fault)

        def read(reply: str) -> F:
            return accept(read_form(reply, form, self.texts.get(template, template)))

        fault = ""
        for _ in range(self._reasks):
            reply = shrinking(functools.partial(send, fault), whole)
            try:
                return read(reply)
            except BadReply as error:
                fault = _AGAIN.format(error)
        return read(shrinking(functools.partial(send, fault), whole))

    def consult(self, model: Ask, name: str, about: Episode | View, last: int, **more: Any) -> str:
        """The answer to a prompt that quotes the `last` steps, or fewer if the context is full."""

        def send(steps: int) -> str:
            return model(self.render(name, **more, **quote(about, steps)), stop=RUNS_ON)

        return without_thinking(shrinking(send, last))


def _labels(texts: Mapping[str, str]) -> set[str]:
    """Such as `Reflection:`, in what an actor is told beside the form of its reply."""
    told = [texts[name] for name in ("system", "observation", "closing")]
    return set(re.findall(r"\b[A-Z]\w+:", " ".join(told)))


def _ended(episode: Episode, last: int | None = None) -> dict[str, Any]:
    result = {"won": episode.won, "failed": episode.failed, "reason": episode.reason}
    return quote(episode, last) | result


@functools.cache
def _built_in(home: Path) -> dict[str, str]:
    return {file.stem: read_text(file, limit_mb=1) for file in sorted(home.glob("*.jinja"))}


def _samples(name: str, built_in: str, item: object) -> dict[str, Any]:
    """A value for each variable. A memory's template has an ended episode's, and those it uses."""
    if name in VARIABLES:
        return {key: _SAMPLES.get(key, "text") for key in VARIABLES[name].split()}
    parsed = _environment(()).parse(built_in)
    loops = [loop.iter for loop in parsed.find_all(jinja2.nodes.For)]
    lists = {listed.name: [item] for listed in loops if isinstance(listed, jinja2.nodes.Name)}
    names = [*_ENDED.split(), *jinja2.meta.find_undeclared_variables(parsed)]
    return {key: _SAMPLES.get(key, "text") for key in names} | lists


@functools.lru_cache(maxsize=512)
def _template(texts: tuple[tuple[str, str], ...], name: str) -> jinja2.Template:
    environment = _environment(texts)
    is_text = bool(re.search(r"\s", name))
    return environment.from_string(name) if is_text else environment.get_template(name)


@functools.lru_cache(maxsize=64)
def _environment(texts: tuple[tuple[str, str], ...]) -> jinja2.Environment:
    return SandboxedEnvironment(
        loader=jinja2.DictLoader(dict(texts)),
        undefined=jinja2.StrictUndefined,
        finalize=_as_data,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def _replacements(folder: Path, known: Collection[str]) -> dict[str, tuple[Path, str]]:
    if not folder.is_dir():
        raise InputError(f"prompts must be a folder of templates, and {folder} is not a folder.")
    texts = {}
    for file in sorted(folder.iterdir()):
        name = file.name.lower().partition(".")[0]  # Notepad saves `system.jinja.txt`.
        if not name or not file.name.lower().endswith((".jinja", ".j2", ".txt")):
            continue
        if name not in known:
            raise unknown(f"prompt in {folder},", name, known)
        if name in texts:
            raise InputError(f"{folder} has two files for the prompt {name}. Remove one.")
        texts[name] = file, read_text(file, limit_mb=1).rstrip() + "\n"  # Others may include it.
    if not texts:
        raise InputError(f"{folder} holds no template. Name one such as system.jinja.")
    return texts


def _check(file: Path, text: str, allowed: Collection[str]) -> None:
    if not text.strip():
        raise InputError(f"{file} is empty. Write the prompt, or remove the file.")
    try:
        used = jinja2.meta.find_undeclared_variables(_environment(()).parse(text))
    except jinja2.TemplateSyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.message}") from None
    except RecursionError:
        raise InputError(f"{file} nests too deeply to be read.") from None
    if strangers := used - set(allowed):
        raise unknown(f"variable in {file},", min(strangers), allowed)
