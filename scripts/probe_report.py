"""Probe the shipped memories and the filters, and rewrite the tables of docs/studies/memories.md in place.

python scripts/probe_report.py                                       # every row, and the guide's picture
python scripts/probe_report.py --agent ppo-lstm --env PursuitNoisy-v0  # only some rows; the others stay
"""

import argparse
import re
from pathlib import Path

import baselines
from baselines.probing.controls import CONTROLS, PRIOR
from baselines.probing.report import recall_decisions
from pursuit_env.files import replacing

DOCS = Path(__file__).parents[1] / "docs"
NOISY, MURKY, TWO, FOUR = "PursuitNoisy-v0", "PursuitMurky-v0", "PursuitCampaign2-v0", "PursuitCampaign4-v0"
# The filters share one selection rule, so they differ only in their beliefs.
FILTERS = ("cpfams(particles=25)", "cpfams", "cpfams(filter=sir)", "cpfams(filter=exact)", "lookahead")
AGENTS = {
    NOISY: ("ppo-lstm", "ppo-gru", "ppo-mingru", *FILTERS),
    MURKY: ("ppo-gru", *FILTERS),
    TWO: ("ppo-gru", "ppo-mingru", "ppo-transformer", "cpfams", "cpfams(recall=1)"),
    FOUR: ("ppo-gru",),
}
PICTURED = NOISY, "ppo-gru"
TITLES = {
    "gains": [*CONTROLS, "with half the games", "bits lost, at most", "mean score"],
    "recall": [*CONTROLS, "bits lost, at most"],
    "filters": ["bits lost", "mean score"],
}


def cells_of(trace, report):
    """The agent's cells in each table that it belongs to."""
    if trace.memory_is_belief:
        return {"filters": [f"{report.bits:.2f}", f"{trace.score:.1f}"]}

    def gains(report):
        return [f"{report.gains[name]:+.2f}" for name in CONTROLS]

    with_half = ", ".join(f"{gain.mean:+.2f}" for name, gain in report.gains_with_half.items() if name != PRIOR)
    cells = {"gains": [*gains(report), with_half, f"{report.bits.mean:.2f}", f"{trace.score.mean:.1f}"]}
    if trace.rules.hunts:
        recall = report.where(recall_decisions(trace))
        cells["recall"] = [*gains(recall), f"{recall.bits.mean:.2f}"]
    return cells


def row_start(env_id, agent):
    return f"| {env_id.removeprefix('Pursuit').removesuffix('-v0')} | `{agent}` |"


def with_row(page, table, env_id, agent, cells):
    """The page with one row put in. A table follows a comment with its name, and its rows keep the order of AGENTS."""
    found = re.search(rf"<!-- {table} -->\n\n((?:\|.*\n)*)", page)
    lines = [f"{row_start(env_id, agent)} {' | '.join(cells)} |", *found[1].splitlines()]
    titles = ["task", "agent", *TITLES[table]]
    rows = [f"| {' | '.join(titles)} |", "| --- " * len(titles) + "|"]
    for start in (row_start(task, each) for task, agents in AGENTS.items() for each in agents):
        rows += [line for line in lines if line.startswith(start)][:1]
    return page[: found.start(1)] + "\n".join(rows) + "\n" + page[found.end(1) :]


def draw(path, trace, report):
    particles = baselines.collect(trace.player, trace.env_id, games=len(trace.seeds), memory_of="cpfams").memories
    beside = {"GRU, decoded": report.beliefs, "CPFAMS's particles": particles}
    baselines.draw_game(path, trace, game=report.typical_game, beside=beside)


def study(env_id, agent, games, docs):
    trace = baselines.collect(agent, env_id, games=games)
    report = baselines.probe(trace, controls=[] if trace.memory_is_belief else CONTROLS)
    print(report, end="\n\n", flush=True)
    path = docs / "studies" / "memories.md"
    page = path.read_text(encoding="utf-8")
    for table, cells in cells_of(trace, report).items():
        page = with_row(page, table, env_id, agent, cells)
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
    if (env_id, agent) == PICTURED:
        draw(docs / "images" / "probe-game.png", trace, report)


def main(words=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--agent", nargs="+", choices=sorted(set().union(*AGENTS.values())), metavar="AGENT")
    parser.add_argument("--env", nargs="+", choices=AGENTS, metavar="ID")
    parser.add_argument("--games", type=int, help="for a trial; the study takes the default of collect")
    parser.add_argument("--docs", type=Path, default=DOCS)
    arguments = parser.parse_args(words)
    rows = [(env_id, agent) for env_id in arguments.env or AGENTS for agent in AGENTS[env_id]]
    if not (rows := [(env_id, agent) for env_id, agent in rows if agent in (arguments.agent or [agent])]):
        parser.error("the study has no row of that agent on that task")
    for env_id, agent in rows:
        study(env_id, agent, arguments.games, arguments.docs)


if __name__ == "__main__":
    main()
