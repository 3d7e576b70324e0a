"""Where each role's requests go, and with which key."""

import os

from mulligan.agents.models.roles import PLAYING_ROLES, Role
from mulligan.experiments.config.settings import Settings
from mulligan.experiments.planning.plan import Plan
from mulligan.inputs import InputError

OPENAI = "https://api.openai.com/v1"


def check_keys(plan: Plan) -> None:
    for arm in [] if plan.settings.cluster else plan.arms:
        for role in (Role.ACTOR, Role.CRITIC, Role.REFLECTOR):
            if isinstance(arm.model_for(role), str):
                address(arm.settings, role)


def address(settings: Settings, role: Role) -> tuple[str, str | None]:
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
