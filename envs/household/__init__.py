"""Generated households: ALFWorld's kinds of task in rooms that no model has seen."""

from mulligan.envs.household.env import Household

__all__ = ["Household"]
