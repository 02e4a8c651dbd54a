"""Fuzzy rules that grade the threat from 0 to 1."""

from ..compiling.jit import inline

_CLOSE, _MIDDLING, _FAR = 1.0, 4.0, 8.0  # the distances at which each word is wholly true
# The rules' verdicts: for close, middling and far, each if the attacker is searching and if it is hunting.
_VERDICTS = (0.8, 1.0, 0.4, 0.6, 0.0, 0.2)


@inline
def _ramp(value: float, false_at: float, true_at: float) -> float:
    return min(1.0, max(0.0, (value - false_at) / (true_at - false_at)))


@inline
def grade_threat(distance: float, hunting: float, fuzzy: bool) -> float:
    """The mean of the verdicts, each weighted by its rule's truth. Without `fuzzy`, the truest rule's verdict alone."""
    close, far = _ramp(distance, _MIDDLING, _CLOSE), _ramp(distance, _MIDDLING, _FAR)
    ranges, intents = (close, 1.0 - close - far, far), (1.0 - hunting, hunting)
    weighted, total, truest, crisp = 0.0, 0.0, 0.0, 0.0
    for rule in range(len(_VERDICTS)):
        truth = min(ranges[rule // 2], intents[rule % 2])
        weighted += truth * _VERDICTS[rule]
        total += truth
        if truth > truest:
            truest, crisp = truth, _VERDICTS[rule]
    return weighted / total if fuzzy else crisp
