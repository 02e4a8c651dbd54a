"""The leaderboard's first sections: the built-in models on the profile's four questions."""

from dataclasses import replace
from pathlib import Path

from ..profiling.figure import draw_profiles, draw_sizes
from ..profiling.results import profile_references
from ..suites.levels import LevelSuite
from ..suites.named import SUITES, suite
from .pictures import picture


def profile_section(page: Path) -> list[str]:
    shipped = profile_references()
    if not (whole := sorted((each for each in shipped.values() if each.score), key=lambda each: -each.score.mean)):  # type: ignore[union-attr]
        return []
    levels = picture(page, "profile", lambda path: draw_profiles(path, whole, bold=False))
    sizes = picture(page, "sizes", lambda path: draw_sizes(path, list(shipped.values())))
    return [
        "## The memory profile",
        "Each model is taught to predict the exact belief, with no reinforcement learning.",
        f"![The share of the exact belief that each model keeps, for each question]({levels})",
        whole[0].comparison(whole[1:]).to_markdown().rstrip(),
        f"![The score on load against the floats of state]({sizes})",
    ]


def level_sections(page: Path) -> list[str]:
    parts = []
    for chosen in map(suite, SUITES):
        if isinstance(chosen, LevelSuite) and (specs := chosen.references()):
            scores = chosen.evaluate(specs)
            ranked = sorted(scores.profiles.values(), key=lambda each: -each.to_rliable().mean())
            link = picture(page, chosen.name, lambda path: draw_profiles(path, ranked, bold=False))  # noqa: B023
            parts += [
                f"## The suite {chosen.name}",
                "The same questions, asked of policies that PPO has trained.",
                f"![Each policy's normalised score, for each question]({link})",
                replace(scores, profiles={each.name: each for each in ranked}).table().to_markdown().rstrip(),
            ]
    return parts
