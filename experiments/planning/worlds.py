"""The world of each repeat: a small number, or one that an outside agent could not guess."""

import contextlib
import hashlib
import itertools
import secrets

import filelock
import platformdirs

from mulligan.experiments.config.settings import Settings
from mulligan.experiments.planning.stages import Stage
from mulligan.seeds import seed_for

UNGUESSABLE = 1 << 30  # From here up. Any library still takes such a number for a seed.


def worlds_of(settings: Settings, stages: list[Stage], kept: list[int]) -> list[int]:
    """Worlds that a stage names are skipped, so that it is another world in every repeat."""
    taken = {*kept, *(spec.world for stage in stages for spec in stage.envs.values())}
    numbers = itertools.count(1000 * settings.seed + 1)
    drawn = (seed_for(settings.salt, n) | UNGUESSABLE if settings.salt else n for n in numbers)
    free = (world for world in drawn if world not in taken)
    return list(itertools.islice(itertools.chain(kept, free), settings.repeats))


def own_salt(seed: int) -> str:
    """The same for this user and seed. A run that is published gives away no other seed's."""
    file, secret = platformdirs.user_data_path("mulligan") / "secret", secrets.token_bytes(32)
    with contextlib.suppress(OSError), filelock.FileLock(f"{file}.lock"):
        if not file.exists() or not file.stat().st_size:
            file.touch(0o600)
            file.write_bytes(secret)
        secret = file.read_bytes()
    return "s" + hashlib.sha256(secret + str(seed).encode()).hexdigest()[:20]
