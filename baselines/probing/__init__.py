"""Looking inside a memory: traces of an agent's games, and how much of the exact belief can be read from them."""
