"""Whether a setting can change what an arm does. A sweep would pay twice for one that cannot."""

from mulligan.experiments.config.arms import Arm
from mulligan.experiments.config.parts import Part
from mulligan.experiments.config.settings import SETTINGS, is_short


def unread(name: str) -> str:
    """Advice on a setting that an arm does not read."""
    return " Give an --evaluator that stops episodes, such as progress." * name.endswith("patience")


def reads(arm: Arm, name: str) -> bool:
    """In doubt, it does."""
    if name in arm.needs:
        return False
    reflects = arm.writes_lessons and not arm.frozen_memory
    at_work = [part for part in arm.parts if reflects or part is not arm.reflector]
    if any(name in part.asks and not part.is_built_in for part in at_work):
        return True
    thinks = any(part.calls_model for part in (arm.reflector, arm.memory) if part in at_work)
    thinks |= arm.is_judged or arm.settings.learn
    match name:
        case "window_tokens":
            return not arm.recalls_nothing
        case "reflector" | "person" | "reflect_on_wins" | "demonstrations":
            return reflects
        case "feedback":
            return arm.learns
        case "patience" if not arm.settings.nudge:
            return any(name in part.asks and part.use != "watch" for part in at_work)
        case "ranker" if not arm.traits.ranks:
            return False
        case "memory_reasks":
            return thinks
        case "critic_model":
            return _is_criticised(arm) or any("model" in part.asks for part in arm.evaluators)
        case _ if name.startswith("reflector_"):
            return thinks
        case _ if name == "ranker" or name.endswith("_memory") or name.startswith("embedding_"):
            return (
                arm.has_entries or arm.memory.takes("embed") or any(p.uses_proxy for p in at_work)
            )
        case _ if SETTINGS[name].group == "model":
            return thinks or any(part.calls_model or "critic" in part.asks for part in at_work)
        case _ if is_short(name, SETTINGS[name].group):
            return any(name in part.asks for part in at_work)
    return True


def parts_named_by(arm: Arm, name: str) -> list[Part]:
    named = {"actor": arm.actor, "reflector": arm.reflector, "memory": arm.memory} | arm.models
    found = arm.evaluators if name == "evaluator" else [named.get(name)]
    return [part for part in found if isinstance(part, Part)]


def _is_criticised(arm: Arm) -> bool:
    return arm.settings.critique or not arm.actor.is_built_in
