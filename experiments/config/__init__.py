"""What the user asked for: settings, parts, arms, and the files that hold them."""
