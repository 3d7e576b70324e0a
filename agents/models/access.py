"""An address, with what is sent to it alone."""

import contextlib
import ipaddress
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit


class Access(NamedTuple):
    url: str
    key: str | None
    headers: Mapping[str, str] = {}
    no_key: str = ""  # Why it has no key, and the fix. It is said if the server asks for one.


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback or ipaddress.ip_address(host).is_unspecified
    return host == "localhost"
