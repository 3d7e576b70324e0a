"""ALFWorld (Shridhar et al., 2021), played from its official game files on our own engine."""

from mulligan.envs.alfworld.env import ALFWorld

__all__ = ["ALFWorld"]
