"""Many attackers and one target. docs/fleet.md has the rules."""
