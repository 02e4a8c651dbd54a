"""The kinds that today's trainer makes."""

from .kinds import BELIEF, MEMORYLESS, RECURRENT

KINDS = MEMORYLESS, RECURRENT, BELIEF
