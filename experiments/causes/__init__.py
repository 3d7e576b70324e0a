"""Experiments on stored episodes: forks, `why` and `judge`."""
