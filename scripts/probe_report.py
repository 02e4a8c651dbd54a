"""Probe the shipped memories and the filters, print the tables of docs/studies/memories.md, and draw a game.

python scripts/probe_report.py [hunts] [campaigns]
"""

import argparse
from pathlib import Path

import baselines
from baselines.agents.neural.agent import shipped_files, shipped_name
from baselines.agents.neural.kinds import AUXILIARIES, KINDS, has_memory_model
from baselines.evaluation.reports.tables import Column, Table
from baselines.probing.decoder import DECODERS
from pursuit_env.tasks import CAMPAIGNS

HUNTS = ("PursuitNoisy-v0", "PursuitMurky-v0")
# These share one selection rule, so they differ only in their beliefs.
FILTERS = ("cpfams(particles=25)", "cpfams", "cpfams(filter=sir)", "cpfams(filter=exact)")
PLANNER, COMMON_PLAYER, SEED = "lookahead", "ppo-lstm", 1


def shipped_memories(env_id):
    for kind in filter(has_memory_model, KINDS):
        for auxiliary in (None, *AUXILIARIES):
            for seed in shipped_files(shipped_name(kind, auxiliary), env_id):
                yield f"{kind}({f'auxiliary={auxiliary}, ' * bool(auxiliary)}training_seed={seed})"


def hunt_row(spec, env_id, games):
    trace = baselines.collect(spec, env_id, games=games, seed=SEED)
    along = baselines.collect(COMMON_PLAYER, env_id, games=games, seed=SEED, memory_of=spec)
    row = {
        "agent": spec,
        "score": baselines.evaluate(spec, env_id, games=5 * games, seed=SEED).score,
        "along": baselines.probe(along, controls=[]).bits,
    }
    if trace.memory_is_belief:
        return row | {"bits": baselines.probe(trace, controls=[]).bits}
    linear, mlp = (
        baselines.probe(trace, decoder=decoder, controls=["last observation", "untrained"]) for decoder in DECODERS
    )
    row |= {"bits": linear.bits, "last": linear.gains["last observation"], "untrained": linear.gains["untrained"]}
    return row | {"mlp": mlp.bits, "mlp last": mlp.gains["last observation"], "mlp untrained": mlp.gains["untrained"]}


def hunts(games, folder):
    rows = {
        env_id: [hunt_row(spec, env_id, games) for spec in (*shipped_memories(env_id), *FILTERS, PLANNER)]
        for env_id in HUNTS
    }
    overall = [Column("score", "mean score", ".1f"), Column("bits", "bits lost", ".2f")]
    overall += [Column("along", f"along {COMMON_PLAYER}'s games", ".2f")]
    controls = [Column("last", "last observation", "+.2f"), Column("untrained", "untrained", "+.2f")]
    controls += [Column("mlp", "mlp: bits lost", ".2f")]
    controls += [Column(f"mlp {column.key}", f"mlp: {column.title}", "+.2f") for column in controls[:2]]
    for env_id, each in rows.items():
        caption, agent = (
            f"{env_id}: {games:,} games probed, {5 * games:,} scored, seed {SEED}",
            Column("agent", "agent"),
        )
        print(Table(caption, [agent, *overall], each).to_markdown())
        print(Table(caption, [agent, *controls], [row for row in each if "mlp" in row]).to_markdown())

    trace = baselines.collect(COMMON_PLAYER, HUNTS[0], games=games, seed=SEED)
    particles = baselines.collect(COMMON_PLAYER, HUNTS[0], games=games, seed=SEED, memory_of="cpfams").memories
    report = baselines.probe(trace)
    print(report.table().to_markdown(), report.table("step").to_markdown(), sep="\n")
    beside = {"LSTM, decoded": report.beliefs, "CPFAMS's particles": particles}
    baselines.draw_game(folder / "probe-game.png", trace, game=report.typical_game, beside=beside)


def campaign_rows(spec, env_id, games):
    trace = baselines.collect(spec, env_id, games=games, seed=SEED)
    for decoder in DECODERS[: 1 if trace.memory_is_belief else None]:
        report = baselines.probe(trace, decoder=decoder, controls=["prior", "untrained"])
        row = {"agent": spec, "decoder": "" if trace.memory_is_belief else decoder, "score": trace.score}
        lags = {lag["lag"]: lag["bits"].mean for lag in report.table("lag").rows}
        yield row | {"bits": report.bits} | report.gains | lags


def campaigns(games):
    for env_id in (name for name in CAMPAIGNS if any(shipped_memories(name))):
        specs = *shipped_memories(env_id), "cpfams", "cpfams(recall=1)"
        rows = [row for spec in specs for row in campaign_rows(spec, env_id, games)]
        columns = [Column("agent", "agent"), Column("decoder", "decoder")]
        columns += [Column("score", "mean score", ".1f"), Column("bits", "bits lost", ".2f")]
        columns += [Column(name, name, "+.2f") for name in ("prior", "untrained") if any(name in row for row in rows)]
        columns += [Column("first meeting", "first meeting", ".2f")]
        columns += [Column(lag, f"lag {lag}", ".2f") for lag in ("1", "2", "3 to 4")]
        print(Table(f"{env_id}: {games:,} hunts, seed {SEED}", columns, rows).to_markdown(), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="hunts or campaigns (default: both)")
    parser.add_argument("--games", type=int, default=2000, help="a campaign's short hunts get four times as many")
    parser.add_argument("--folder", type=Path, default=Path("docs/images"))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - {"hunts", "campaigns"}:
        parser.error(f"unknown part {unknown.pop()!r}")
    if "hunts" in (arguments.parts or ["hunts"]):
        hunts(arguments.games, arguments.folder)
    if "campaigns" in (arguments.parts or ["campaigns"]):
        campaigns(4 * arguments.games)
