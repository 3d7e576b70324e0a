"""All that passes from one episode to another."""
