"""One episode on its way through the loop, with its env, its parts and its memory."""
