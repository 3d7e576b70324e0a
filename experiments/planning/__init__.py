"""From settings to a checked plan: its envs, tasks, parts, warnings and likely cost."""
