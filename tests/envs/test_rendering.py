import copy
import dataclasses
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pygame
import pytest
from gymnasium.utils.env_checker import check_env

from baselines.viewing.watched_game import WatchedGame
from pursuit_env import rendering
from pursuit_env.drawing import colours
from pursuit_env.drawing.picture import draw, layout_for
from pursuit_env.drawing.scene import Mark, Scene, particle_heat, posterior_heat
from pursuit_env.tasks import TASKS

OPEN_SEA = Scene(np.zeros((9, 9), np.bool_), [Mark((4, 4))], None, 50, 100)


def around(picture, layout, square):
    x, y = layout.centre(square)
    half = layout.symbol_size // 2
    return picture[y - half : y + half, x - half : x + half]


def has(pixels, colour):
    return (pixels == colour).all(-1).any()


@pytest.mark.parametrize("env_id", TASKS)
def test_rendering_changes_no_game_and_no_frame_size(env_id):
    drawn, plain = gym.make(env_id, render_mode="rgb_array"), gym.make(env_id)
    shapes = set()
    for seed in 1, 2:
        drawn.reset(seed=seed), plain.reset(seed=seed)
        for action in 45, 130:
            shapes.add(drawn.render().shape)
            ended = drawn.step(action)[2]
            plain.step(action)
            assert drawn.unwrapped.get_state() == plain.unwrapped.get_state()
            if ended:
                break
    assert len(shapes) == 1


@pytest.mark.parametrize("shape", [(1, 2), (2, 1), (12, 20), (1, 256), (256, 1), (256, 256)])
def test_both_submarines_show_on_a_map_of_any_shape(shape):
    env = gym.make("Pursuit-v0", layout=("." * shape[1] + "\n") * shape[0], render_mode="rgb_array")
    corner = shape[0] - 1, shape[1] - 1
    env.reset(seed=0, options={"target": corner})
    picture, layout = env.render(), layout_for(*shape)
    assert picture.dtype == np.uint8 and picture.shape[0] % 16 == picture.shape[1] % 16 == 0
    assert max(picture.shape) < 1000
    assert has(around(picture, layout, (0, 0)), colours.ATTACKER)
    assert has(around(picture, layout, corner), colours.TARGET)
    assert layout.square_at(*layout.centre(corner)) == corner


def test_each_env_of_a_vector_is_drawn_on_its_own_map_with_its_own_belief():
    options = {"render_mode": "rgb_array", "observation": "belief", "size": 8}
    envs, single = gym.make_vec("PursuitIslands-v0", 2, **options), gym.make("PursuitIslands-v0", **options)
    envs.reset(seed=3), single.reset(seed=4)
    first, second = envs.render()
    assert (second == single.render()).all() and (first != second).any()
    assert has(second[100:-100], colours.BELIEF[6])  # 1 in 47


@pytest.mark.parametrize(("bearing", "step"), list(enumerate([(-1, 0), (0, 1), (1, 0), (0, -1)])))
def test_a_contact_is_drawn_on_the_side_of_its_bearing(bearing, step):
    layout = layout_for(9, 9)
    for reading, colour in (1 + bearing, colours.ATTACKER), (5 + bearing, colours.SONAR):
        picture = draw(dataclasses.replace(OPEN_SEA, attackers=[Mark((4, 4), reading)]))
        assert has(around(picture, layout, (4 + step[0], 4 + step[1])), colour)
        assert not has(around(picture, layout, (4 - step[0], 4 - step[1])), colour)


def test_a_picture_shows_the_trail_and_past_readings_until_a_reset_or_a_jump():
    env = gym.make("Pursuit-v0", layout="." * 9 + "\n", target="stationary", detection_decay=0, render_mode="rgb_array")
    layout = layout_for(1, 9)
    env.reset(seed=0, options={"target": (0, 8)})
    first = env.render()
    env.step(2), env.step(6)
    assert has(around(env.render(), layout, (0, 1)), colours.OLD_WAKE)
    assert has(around(env.render(), layout, (0, 2)), colours.ATTACKER)  # its visual contact
    assert has(around(env.render(), layout, (0, 4)), colours.WAKE)
    env.unwrapped.set_state(env.unwrapped.get_state())
    assert not has(around(env.render(), layout, (0, 4)), colours.WAKE)
    env.step(7)
    assert has(around(env.render(), layout, (0, 6)), colours.ATTACKER)
    env.reset(seed=0, options={"target": (0, 8)})
    assert (env.render() == first).all()


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_trail_in_a_vector_env_is_that_of_the_window_in_each_hunt_of_a_campaign(mode, monkeypatch):
    monkeypatch.setattr(rendering, "draw", lambda scene: scene)
    envs = gym.make_vec("PursuitIslands-v0", 2, size=9, boats=2, render_mode="rgb_array", autoreset_mode=mode)
    envs.reset(seed=1)
    game, longest = WatchedGame(envs.rules, 2), 0
    for action in np.random.default_rng(0).integers(81, size=60):
        envs.step([40, action]), game.go(divmod(action, 9)), game.next_hunt()
        shown, watched = envs.render()[1], game.scene()
        assert (shown.wakes, shown.readings) == (watched.wakes, watched.readings)
        longest = max(longest, game.campaign_hunt.number * (len(shown.wakes) == 8))
    assert longest > 1


def test_counts_take_the_colour_of_their_bracket():
    counts = np.zeros((9, 9))
    counts[0, :6] = 0, 1, 4, 17, 99, 250
    heat = particle_heat(counts, (0, 1, 2, 5, 10, 15, 20, 25, 30, 50, 75, 100))
    picture, layout = draw(dataclasses.replace(OPEN_SEA, heat=heat)), layout_for(9, 9)
    painted = [tuple(picture[layout.centre((0, col))[::-1]]) for col in range(6)]
    assert painted == [colours.BELIEF[band] for band in (0, 1, 2, 5, 10, 11)]
    assert all(has(picture[-60:], colour) for colour in colours.BELIEF)


def test_only_a_square_that_is_ruled_out_looks_like_open_water():
    assert posterior_heat(np.array([0, 1e-12, 0.03, 1])).bands.tolist() == [0, 1, 6, 11]


# The usual weights of red, green and blue in luminance, then roughly those of protanopia and of deuteranopia.
@pytest.mark.parametrize("weights", [(0.213, 0.715, 0.072), (0.105, 0.823, 0.072), (0.270, 0.658, 0.072)])
def test_the_belief_can_be_read_by_lightness_alone(weights):
    lightness = 116 * (((np.array(colours.BELIEF) / 255 + 0.055) / 1.055) ** 2.4 @ weights) ** (1 / 3)
    assert np.diff(lightness).min() > 6


def test_text_shows_the_map_and_the_reading():
    env = gym.make("Pursuit-v0", layout="...#\n....", target="stationary", detection_decay=0, render_mode="ansi")
    env.reset(seed=0, options={"target": (0, 2)})
    env.step(0)
    assert env.render() == "A.T#\n....\npool: 97  reading: visual east\n"
    env.step(2)
    assert env.render() == "..X#\n....\npool: 145  kill\n"


def window_pixels():
    return pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)


@pytest.mark.parametrize("mode", [None, "NextStep", "SameStep"])
def test_human_mode_shows_every_step_by_itself(mode, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    twin = gym.make("Pursuit-v0", render_mode="rgb_array")
    if mode is None:
        env, action = gym.make("Pursuit-v0", render_mode="human"), 45
    else:
        env, action = gym.make_vec("Pursuit-v0", 2, render_mode="human", autoreset_mode=mode), [45, 22]
    env.reset(seed=1), twin.reset(seed=1)
    assert (window_pixels() == twin.render()).all()
    env.step(action), twin.step(45)
    assert (window_pixels() == twin.render()).all()
    assert copy.deepcopy(env).render() is None
    env.close(), env.close()
    assert not pygame.display.get_init()


def test_a_window_that_a_person_closes_stays_closed(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = gym.make("Pursuit-v0", render_mode="human")
    env.reset(seed=1)
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    env.step(45), env.step(46)
    assert not pygame.display.get_init()


def test_the_checker_passes_with_no_display_which_is_reported(monkeypatch, caplog):
    monkeypatch.setenv("SDL_VIDEODRIVER", "no such driver")
    check_env(gym.make("Pursuit-v0").unwrapped)
    assert "there is no display" in caplog.text


def test_only_the_window_needs_more_than_numpy():
    script = """
import sys
sys.modules["pygame"] = sys.modules["PIL"] = None
import gymnasium as gym, pursuit_env
from gymnasium.utils.env_checker import check_env
check_env(gym.make("Pursuit-v0", render_mode="rgb_array").unwrapped)
try:
    gym.make("Pursuit-v0", render_mode="human")
except ImportError as error:
    print(error)
del sys.modules["PIL"]
from baselines.cli import main
sys.exit(main(["play"]))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 2
    assert "pursuit-env[gui]" in result.stdout and "pursuit-env[gui]" in result.stderr


def test_record_video_writes_a_frame_for_each_leg(tmp_path):
    import imageio_ffmpeg

    env = gym.wrappers.RecordVideo(gym.make("Pursuit-v0", render_mode="rgb_array"), str(tmp_path / "videos"))
    env.reset(seed=1)
    env.step(45), env.step(46)
    env.close()
    (video,) = (tmp_path / "videos").glob("*.mp4")
    assert imageio_ffmpeg.count_frames_and_secs(video)[0] == 3
