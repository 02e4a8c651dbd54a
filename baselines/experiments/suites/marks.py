"""The marks that a row earns by departing from its benchmark's protocol."""

from collections.abc import Mapping

from ...agents.marks import NO_MARKS, Marks
from ...agents.neural.training_record import Training
from ...evaluation.references import TEST_SEED
from .definition import Benchmark

WHOLE_BUDGET = 0.98  # a training takes whole rollouts, so it may stop this far short
_PAST_THE_BUDGET = 1.005


def budget_share(benchmark: Benchmark, trainings: Mapping[str, Training | None]) -> float:
    """The share of the budget that was taken, or 1 if no steps are known. `trainings` are by question.

    Fewer steps on one question do not make up for more on another.
    """
    steps = {name: each.steps for name, each in trainings.items() if each and each.steps is not None}
    if not steps:
        return 1.0
    budgets = {name: benchmark.question(name).steps for name in steps}
    largest_share = max(steps[name] / budgets[name] for name in steps)
    if largest_share >= _PAST_THE_BUDGET:
        return largest_share
    return sum(steps.values()) / sum(budgets.values())


def budget_marks(benchmark: Benchmark, trainings: Mapping[str, Training | None]) -> Marks:
    """The mark for a training that took other steps than the budget."""
    share = budget_share(benchmark, trainings)
    if share >= _PAST_THE_BUDGET:
        return frozenset({f"{share:.3g}× the budget"})
    if share < WHOLE_BUDGET:
        return frozenset({f"{share:.2g}× the budget"})
    return NO_MARKS


def testing_marks(share: float, seed: int) -> Marks:
    """The marks for a test on other games than the benchmark's."""
    marks = set()
    if share < 1:
        marks.add(f"a trial on {share:g}× the test games")
    if share > 1:
        marks.add(f"{share:g}× the test games")
    if seed != TEST_SEED:
        marks.add(f"off the test set: test seed {seed}")
    return frozenset(marks)


def is_protocol_mark(mark: str) -> bool:
    """Whether a mark is one of those above. They are worked out from a row's figures, and never stored with it."""
    return mark.endswith(("× the budget", "× the test games"))
