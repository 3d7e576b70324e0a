"""Settings are stored and shown, so what looks like a credential is refused before it is either."""

import os
import re
from collections.abc import Mapping
from typing import Any

from mulligan.inputs import InputError

_LOOKS = re.compile(
    r"\b(?:sk-|gsk_|hf_|xai-|ghp_|AIza|Bearer )[\w./+-]{12}|\w://[^/\s:@]*:[^/\s@]+@", re.ASCII
)
_NAMED = re.compile(r"(?:^|[._-])(?:api_?key|(?:access_|auth_|api_)?token|authorization)$", re.I)


def require_no_credentials(value: Any, name: str = "") -> None:
    if isinstance(value, Mapping):
        for key, item in value.items():
            require_no_credentials(item, f"{name}.{key}".lstrip("."))
    elif isinstance(value, list | tuple):
        for item in value:
            require_no_credentials(item, name)
    elif isinstance(value, str) and _is_credential(name, value):
        raise InputError(
            f"The setting {name} holds a key or a password, and settings are stored. Put it in an "
            "environment variable: name that in --api-key-env, or have your own part read it."
        )


def _is_credential(name: str, text: str) -> bool:
    keys = (key for variable, key in os.environ.items() if variable.endswith(("_KEY", "_TOKEN")))
    is_named = _NAMED.search(name) and re.fullmatch(r"(?=.*\d)[\w./+=-]{12,}", text)
    return bool(is_named or _LOOKS.search(text)) or any(len(k) > 15 and k in text for k in keys)
