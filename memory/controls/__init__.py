"""Memories that test an explanation of a gain, such as that any longer prompt would do."""
