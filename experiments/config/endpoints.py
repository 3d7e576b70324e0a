"""Where each role's requests go, with which key, and what they carry."""

import os
from typing import Any, NamedTuple

from mulligan.agents.models.access import Access
from mulligan.agents.models.roles import PLAYING_ROLES, Role
from mulligan.experiments.config.merging import respell
from mulligan.experiments.config.settings import SETTINGS, Settings, short_name
from mulligan.experiments.config.values import bare_address
from mulligan.inputs import InputError

OPENAI = "https://api.openai.com/v1"
LOCAL = "local:"  # Before the name of an embedding model that runs in this process.
MODEL_SETTINGS = ("model", "critic_model", "reflector_model")
ALL_MODELS = (*MODEL_SETTINGS, "embedding_model")


class EndpointSpec(NamedTuple):
    setting: str  # The one that names its model.
    url: str
    key_variable: str | None  # Where the user has named one.
    api: str
    fields: dict[str, Any]  # Of every request.
    cap: int
    context: int | None  # Where the user has said.
    chosen: tuple[str, ...] = ()  # What the user has set. Only the rest may be fitted to a server.

    def access(self, home: str) -> Access:
        """The environment's key is for its own address, and its headers for the run's `home`."""
        own = bare_address(os.environ.get("OPENAI_BASE_URL", ""))
        variable = self.key_variable or ("OPENAI_API_KEY" if self.url in (OPENAI, own) else "")
        key = os.environ.get(variable, "").strip()
        if not key and (self.url == OPENAI or self.key_variable not in (None, "OPENAI_API_KEY")):
            raise InputError(
                f"There is no API key for {self.url}. Set ${variable}, or give another --base-url."
            )
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"${variable} holds characters that no key has. Copy the key again.")
        lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
        pairs = (line.partition(":") for line in lines if self.url == home)
        headers = {name.strip().lower(): value.strip() for name, colon, value in pairs if colon}
        if self.key_variable or own not in ("", self.url):  # That one is a key too.
            headers.pop("authorization", None)
        others = "--reflector-api-key-env, --embedding-api-key-env or the arm's api_key_env"
        flag = "--api-key-env" if self.url == home else others
        no_key = (
            "None was sent, since $OPENAI_API_KEY goes only to OpenAI and to $OPENAI_BASE_URL. "
            f"Name the variable of the key for {self.url} with {flag}. "
        )
        return Access(self.url, key or None, headers, "" if variable else no_key)


def endpoint_of(settings: Settings, role: Role) -> EndpointSpec:
    def address(url: str | None = None, variable: str | None = None) -> tuple[str, str | None]:
        """A key goes only to the address that it was given for."""
        usual = settings.base_url or OPENAI
        return url or usual, variable or (settings.api_key_env if url in (None, usual) else None)

    if role == Role.EMBEDDING:
        at = address(settings.embedding_base_url, settings.embedding_api_key_env)
        return EndpointSpec("embedding_model", *at, "embeddings", {}, 0, None)
    setting, at, api, extra = "model", address(), settings.api, settings.extra
    if role not in PLAYING_ROLES:
        at = address(settings.reflector_base_url, settings.reflector_api_key_env)
        api = settings.reflector_api or api
        if settings.reflector_model is not None:
            setting, extra = "reflector_model", {}  # The fields go with the model.
        extra = extra if settings.reflector_extra is None else settings.reflector_extra
    elif role != Role.ACTOR and settings.critic_model is not None:
        setting = "critic_model"
    cap, context = settings.output_cap, settings.context
    cap = min(cap, context // 4) if context else cap
    fields = {"temperature": settings.temperature, **extra}
    chosen = *extra, *_varied(settings) & {"temperature", "output_cap"}
    chosen += ("temperature",) * (settings.temperature != SETTINGS["temperature"].default)
    return EndpointSpec(setting, *at, api, fields, cap, context, chosen)


def _varied(settings: Settings) -> set[str]:
    """The settings that a sweep or an arm's table gives, so that even a default is a choice."""
    names = [*settings.sweep, *(name for table in settings.arm.values() for name in respell(table))]
    return {short_name(name) for name in names}
