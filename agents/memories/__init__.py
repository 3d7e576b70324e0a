"""Memories that stand in for the window: controls, and those that learn across tasks."""
