"""A house whose rules are secrets, so that even the strongest player needs its lessons."""

from mulligan.envs.oddhouse.env import Oddhouse

__all__ = ["Oddhouse"]
