"""The tasks with gymnax's interface, for `jit`, `vmap` and `scan`. The game itself steps on the host, by a callback."""

from ..extras import needs_extra

with needs_extra("jax"):
    from .env import Environment, EnvParams, EnvState, key, make

__all__ = ["EnvParams", "EnvState", "Environment", "key", "make"]
