"""Memories that stand in for the window. Those of the controls test why lessons help."""
