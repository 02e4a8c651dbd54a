"""The names of the trained policies."""

KINDS = {
    "ppo": "a trained policy with no memory",
    "ppo-lstm": "a trained policy with an LSTM",
    "ppo-belief": "a trained policy on the exact belief",
    "ppo-stack": "a trained policy that sees its last few inputs",
    "ppo-gru": "a trained policy with a GRU",
    "ppo-mingru": "a trained policy with a minGRU",
    "ppo-transformer": "a trained policy that attends to a window of its past",
}
MEMORYLESS, RECURRENT, BELIEF = "ppo", "ppo-lstm", "ppo-belief"
