"""Tests an env against the contract, and says how to mend each breach."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mulligan.envs.check import rules
from mulligan.envs.check.probe import Breach, Probe
from mulligan.envs.process.child import Child


class Finding(NamedTuple):
    rule: str
    status: Literal["ok", "breach", "skipped"]
    text: str = ""
    fix: str = ""


def check_env(name: str, options: Mapping[str, Any], timeout: float) -> Iterator[Finding]:
    """One finding for each rule. `timeout` is the seconds that a step may take."""
    child = Child("mulligan.envs.check.host:Host", name, dict(options), str(Path.cwd()))
    try:
        yield from _apply_rules(rules.Subject(Probe(child, timeout)))
    except Breach as breach:
        yield Finding("make", "breach", breach.problem, breach.fix)
    finally:
        child.close()


def _apply_rules(subject: rules.Subject) -> Iterator[Finding]:
    blocked: dict[str, str] = {}
    for rule in rules.RULES:
        name = rule.__name__
        if cause := blocked.get("all") or blocked.get(name):
            yield Finding(name, "skipped", f"Mend {cause} first.")
            continue
        try:
            yield Finding(name, "ok", rule(subject) or "")
        except Breach as breach:
            yield Finding(name, "breach", breach.problem, breach.fix)
            if breach.fatal:
                blocked["all"] = name
            elif rule is rules.replay:
                blocked = dict.fromkeys(rules.NEED_REPLAY, name)
