"""Many attackers and one target. docs/reference/fleet.md has the rules."""
