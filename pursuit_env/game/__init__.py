"""The rules, as arrays and compiled functions. Internal: nothing here is a public name."""
