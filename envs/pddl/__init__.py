"""A pure-Python engine for `.tw-pddl` games, whose rules and wording come from the file."""

from mulligan.envs.pddl.env import PddlFiles

__all__ = ["PddlFiles"]
