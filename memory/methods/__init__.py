"""Memories that carry what they learn from task to task. Each has its prompts beside it."""
