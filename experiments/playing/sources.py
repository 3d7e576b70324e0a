"""The model behind each role of an arm: its address, its key and its shared line."""

import json
import os
import threading
from typing import Any

from mulligan.agents.models.retries import Halt, Line
from mulligan.experiments.arms import Arm, is_own_model, model_name
from mulligan.experiments.calls import PLAYING_ROLES
from mulligan.experiments.planning import parts
from mulligan.experiments.playing.journal import Ledger, Source
from mulligan.experiments.settings import Settings
from mulligan.inputs import InputError

OPENAI = "https://api.openai.com/v1"


def address(settings: Settings, role: str) -> tuple[str, str | None]:
    """The role's base URL and key. A key goes only to the address that it was given for."""
    url: str = settings.base_url or OPENAI
    variable = settings.api_key_env
    if role not in PLAYING_ROLES:
        elsewhere = settings.reflector_base_url not in (None, url)
        url = settings.reflector_base_url or url
        variable = settings.reflector_api_key_env or (None if elsewhere else variable)
    key = os.environ.get(variable or "", "").strip()
    if not key and (url == OPENAI or variable not in (None, "OPENAI_API_KEY")):
        fix = (
            f"Set ${variable}"
            if variable
            else "Name its variable in api_key_env or reflector_api_key_env"
        )
        raise InputError(f"There is no API key for {url}. {fix}, or give another --base-url.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"${variable} holds characters that no key has. Copy the key again.")
    return url, key or None


class Sources:
    def __init__(self, halt: Halt, ledger: Ledger) -> None:
        self._halt, self._ledger = halt, ledger
        self._lock = threading.Lock()
        self._lines: dict[tuple[object, ...], Line] = {}
        self._models: dict[tuple[object, ...], Any] = {}

    def get(self, arm: Arm, role: str) -> Source | None:
        model, settings = arm.model_for(role), arm.settings
        if model is None:
            return None
        name, fields, cap = model_name(model), _fields(settings, role), settings.output_cap
        if settings.context:
            cap = min(cap, settings.context // 4)
        with self._lock:
            if is_own_model(model):
                found = parts.find("model", model)
                place: tuple[object, ...] = (id(found),)
                variant = (
                    *place,
                    *(repr(getattr(settings, n, None)) for n in parts.needs("model", found)),
                )
                if variant not in self._models:
                    self._models[variant] = parts.build("model", found, dict(settings))
            else:
                url, key = address(settings, role)
                place = (name, url, key)
                variant = (*place, json.dumps(fields), cap, settings.timeout)
                if variant not in self._models:
                    from mulligan.agents.models.endpoint import Endpoint  # openai is slow to load.

                    self._models[variant] = Endpoint(
                        name,
                        url,
                        key,
                        fields=fields,
                        output_cap=cap,
                        timeout=settings.timeout,
                        note=self._ledger.note,
                    )
            if place not in self._lines:
                self._lines[place] = Line(
                    self._halt,
                    settings.retries,
                    settings.wait,
                    self._ledger.say,
                    self._ledger.has_answered(name),
                )
        room = settings.context and settings.context - cap
        price = settings.prices.get(name)
        return Source(name, self._models[variant], self._lines[place], fields, cap, room, price)

    def close(self) -> None:
        for variant, model in self._models.items():
            if isinstance(variant[0], str):  # A user's own model is theirs to close.
                model.close()


def _fields(settings: Settings, role: str) -> dict[str, Any]:
    extra = settings.extra
    if role not in PLAYING_ROLES:
        extra = extra if settings.reflector_model is None else {}  # They go with the model.
        extra = extra if settings.reflector_extra is None else settings.reflector_extra
    return {"temperature": settings.temperature, **extra}
