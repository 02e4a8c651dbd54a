"""The memory profile: how long a model remembers, how much, and how well it weighs evidence."""
