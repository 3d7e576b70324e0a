"""Any classical PDDL domain as a text game."""

from mulligan.envs.planning.env import Planning

__all__ = ["Planning"]
