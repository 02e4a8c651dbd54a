"""What an attacker can work out from its observations, and the exact posterior."""
