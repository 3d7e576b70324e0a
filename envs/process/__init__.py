"""Running an engine, or a whole env, in a child process."""
