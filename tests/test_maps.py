import codecs

import gymnasium as gym
import pytest
from common import TINY
from reference import Reference, text_of

from pursuit_env import Model


def land_of(**options):
    return Model(gym.make("Pursuit-v0", **options)).land


def test_the_built_in_maps():
    assert [(land.shape, (~land).sum()) for land in (land_of(), land_of(layout="large"))] == [
        ((12, 20), 152),
        ((20, 20), 274),
    ]
    assert [gym.make(name).reset()[0][3] for name in ("Pursuit-v0", "PursuitLarge-v0")] == [100, 166]


@pytest.mark.parametrize(
    "saved",
    [
        TINY.rstrip().encode(),
        codecs.BOM_UTF8 + TINY.replace("\n", "\r\n").encode(),
        TINY.replace("\n", "\r").encode(),
        TINY.encode("utf-16"),
        ("\n\n" + TINY.replace("\n", " \t\u00a0\n\n  ")).encode(),
    ],
)
def test_a_map_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "map.txt").write_bytes(saved)
    assert text_of(land_of(layout=tmp_path / "map.txt")) == text_of(land_of(layout=str(tmp_path / "map.txt"))) == TINY


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("...\n..\n", "line 2: the map is ragged"),
        ("\n.#.\n.#.\n", "line 2, column 3: this water is cut off"),
        (".#\n#.\n", "cut off"),
        ("", "empty"),
        (" \n\n", "empty"),
        ("#.#", "at least two water cells"),
        ("." * 257, "limit is 256×256"),
        (".\n" * 257, "limit is 256×256"),
        ("..\n.x\n", "line 2, column 2: the character 'x'"),
        (". .\n...\n", "line 1, column 2: the character ' '"),
    ],
)
def test_a_bad_map_is_named(layout, message):
    with pytest.raises(ValueError, match=message):
        land_of(layout=layout)


def test_a_bad_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="Did you mean 'classic'"):
        land_of(layout="clasic")
    with pytest.raises(ValueError, match="is a folder"):
        land_of(layout=tmp_path)
    for content, message in (b"..\n\xff\xfa", "line 2: not text"), (b"." * 2**21, "larger than the limit"):
        (tmp_path / "map").write_bytes(content)
        with pytest.raises(ValueError, match=message):
            land_of(layout=tmp_path / "map")


@pytest.mark.parametrize(("seed", "land"), [(0, 0.0), (1, 0.25), (2, 0.4), (3, 0.6)])
def test_the_search_and_the_table_give_the_same_routes(seed, land):
    searched = Model(gym.make("PursuitIslands-v0", size=(11, 14), land=land), seed=seed)
    layout = text_of(searched.land)
    tabled, reference = Model(gym.make("Pursuit-v0", layout=layout)), Reference(layout)
    for goal in reference.water[::5]:
        for start in reference.water:
            assert searched.route(start, goal) == tabled.route(start, goal) == reference.route(start, goal)


def test_the_longest_route_of_the_largest_map():
    rows = ["." * 256 if row % 2 == 0 else "#" * 255 + "." if row % 4 == 1 else "." + "#" * 255 for row in range(255)]
    route = Model(gym.make("Pursuit-v0", layout="\n".join(rows))).route((0, 0), (254, 0))
    assert (len(route), route[-1]) == (128 * 256 + 127 - 1, (254, 0))


def test_the_largest_open_map_is_played_to_its_last_cell():
    env = gym.make("Pursuit-v0", layout=("." * 256 + "\n") * 256, target="stationary")
    env.reset(seed=0, options={"target": (255, 255)})
    assert env.step(65_535)[4]["score"] == 27_306 - 510 + 50
