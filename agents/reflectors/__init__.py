"""Ways to turn a finished episode into a lesson."""
