"""Each call to a model: who answers it, what it may cost, and how it is kept."""
