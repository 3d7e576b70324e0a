"""A run's folder: its format, writing it, reading it, and importing episodes into one."""
