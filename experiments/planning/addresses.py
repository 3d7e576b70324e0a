"""Where each role's requests go, and with which key."""

import os

from mulligan.agents.models.roles import PLAYING_ROLES, Role
from mulligan.experiments.config.settings import Settings
from mulligan.experiments.planning.plan import Plan
from mulligan.inputs import InputError

OPENAI = "https://api.openai.com/v1"
LOCAL = "local:"  # Before the name of an embedding model that runs in this process.


def check_keys(plan: Plan) -> None:
    for arm in [] if plan.settings.cluster else plan.arms:
        for role in (Role.ACTOR, Role.CRITIC, Role.REFLECTOR):
            if isinstance(arm.model_for(role), str):
                address(arm.settings, role)
    for arm in plan.arms:  # A memory stays in this process, even on a cluster.
        if (name := arm.settings.embedding_model) and not name.startswith(LOCAL):
            address(arm.settings, Role.EMBEDDING)


def address(settings: Settings, role: Role) -> tuple[str, str | None]:
    """The role's base URL and key. A key goes only to the address that it was given for."""
    url: str = settings.base_url or OPENAI
    variable = settings.api_key_env
    who = "embedding" if role == Role.EMBEDDING else "reflector"
    if role not in PLAYING_ROLES:
        own_url, own_variable = (
            getattr(settings, f"{who}_{x}") for x in ("base_url", "api_key_env")
        )
        variable = own_variable or (variable if own_url in (None, url) else None)
        url = own_url or url
    key = os.environ.get(variable or "", "").strip()
    if not key and (url == OPENAI or variable not in (None, "OPENAI_API_KEY")):
        fix = (
            f"Set ${variable}"
            if variable
            else f"Name its variable in api_key_env or {who}_api_key_env"
        )
        raise InputError(f"There is no API key for {url}. {fix}, or give another --base-url.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"${variable} holds characters that no key has. Copy the key again.")
    return url, key or None
