"""Write an agent's hunt as an animated GIF, with the belief drawn in. It needs no display."""

import argparse

from pursuit_env.drawing.scene import ending_text

from ..viewing.gif import MAX_LEGS, write_gif
from ..viewing.watched_game import WatchedGame
from .output import check_writable
from .viewing import add_viewing_arguments, setup_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="hunt.gif", metavar="FILE.gif", help="(default: %(default)s)")
    parser.add_argument("--agent", default="cpfams", metavar="AGENT", help="see the list below (default: %(default)s)")
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="a game's seed, as in a benchmark's CSV (default: %(default)s)"
    )
    parser.add_argument("--legs", type=int, metavar="N", help=f"only the first N legs; a GIF holds up to {MAX_LEGS}")
    parser.add_argument("--hide-target", action="store_true", help="until the end, as in the window")
    add_viewing_arguments(parser, "particles", "pursuit record murky.gif --env PursuitMurky-v0 --belief exact --seed 3")


def run(arguments: argparse.Namespace) -> None:
    setup = setup_of(arguments, arguments.agent)
    player = setup.player()
    check_writable("the file", arguments.file, [".gif"], [setup.env_options.get("layout"), *player.files])
    hunt = WatchedGame(player.rules, arguments.seed, player)
    write_gif(arguments.file, hunt, belief=arguments.belief, reveal=not arguments.hide_target, legs=arguments.legs)
    ending = ending_text(hunt.outcome, hunt.pool) if hunt.outcome else "The game goes on"
    print(f"Wrote {arguments.file}, up to leg {hunt.legs}. {ending}")
