"""Seeds made from names, so that no choice depends on what else has been drawn."""

import hashlib


def seed_for(*key: object) -> int:
    return int.from_bytes(hashlib.sha256(ascii(key).encode()).digest()[:4]) >> 1
