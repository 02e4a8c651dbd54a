"""Results, their intervals and their paired differences."""
