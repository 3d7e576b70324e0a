"""Playing a plan: the schedule, the runner, and what an episode is played with."""
