"""Refusing a training now, and not in the middle of the work."""

import functools
from collections.abc import Iterable

from pursuit_env.errors import InputValueError
from pursuit_env.extras import needs_extra
from pursuit_env.game import checks
from pursuit_env.game.actions import WINDOW

from ..agents.device import Device
from ..agents.neural import policy_file
from ..evaluation.playing.randomness import seeded_globals
from ..evaluation.playing.threads import one_thread
from ..memories.devices import check_device
from ..memories.handling import state_after_a_step
from ..memories.interface import MemoryModel, ModelError
from ..memories.rehearsal import LONGEST_HUNT, new_model, rehearse
from ..memories.running import initial_state, run_model
from ..memories.states import tensors_of
from ..memories.trial import QUIET_GAME, Trial
from . import checkpoints
from .config import TrainingConfig

with needs_extra("train"):
    import torch

# A batch holds each number about four times: as it is made, joined to the others, kept, and as its gradient.
_BYTES_PER_NUMBER = 4 * 4
# Training holds each weight, its gradient and Adam's two moments. A checkpoint holds all but the gradient again.
_WEIGHT_COPIES_IN_A_CHECKPOINT = 3
_WEIGHT_COPIES_IN_TRAINING = 4 + _WEIGHT_COPIES_IN_A_CHECKPOINT
_STATE_COPIES = 4
_USABLE_SHARE = 0.95  # of a file's limit. The rest is left for the layers around the model


def check_trainable(config: TrainingConfig, device: str) -> None:
    """Refuse a config whose batches or memory model are too large, or whose model fails the rehearsal on the device."""
    check_device(device)
    _check_batch_fits(config, _sequence_bytes(config, memory_outputs=0))
    if config.memory_class is None:
        return
    with seeded_globals(0), one_thread():
        rehearse(
            functools.partial(_new_model_of_bounded_size, config),
            config.input_width,
            rollout_steps=config.settings["n_steps"],
            longest_episode=LONGEST_HUNT * config.rules.episode_hunts,
            device=device,
            check_sizes=functools.partial(_check_sizes, config),
        )


def _total_bytes(tensors: Iterable[torch.Tensor]) -> int:
    return sum(tensor.nbytes for tensor in tensors)


def _sequences_in_a_batch(config: TrainingConfig) -> int:
    return config.settings["batch_size"] // config.settings["n_steps"]


def _sequence_bytes(config: TrainingConfig, memory_outputs: int) -> int:
    """Estimate what one game's sequence takes in the layers around the memory model."""
    settings = config.settings
    logits = config.rules.rows * config.rules.cols if config.predicts_squares else WINDOW * WINDOW
    numbers = config.input_width + memory_outputs + settings["width"] * settings["layers"] + logits
    return _BYTES_PER_NUMBER * numbers * settings["n_steps"]


def _check_batch_fits(config: TrainingConfig, sequence_bytes: int) -> None:
    batch = f"a batch of {config.settings['batch_size']:,} steps"
    checks.fits_in_memory(batch, sequence_bytes * _sequences_in_a_batch(config))


def _check_weights_fit(weight_bytes: int) -> None:
    if weight_bytes > _USABLE_SHARE * policy_file.MAX_BYTES:
        raise InputValueError(
            f"this memory model's weights would pass a policy file's limit of {policy_file.MAX_BYTES:,} bytes"
        )
    training_bytes = _WEIGHT_COPIES_IN_TRAINING * weight_bytes
    if training_bytes > checks.memory_bytes() // 2:
        raise InputValueError(
            f"training this memory model's weights would need at least {training_bytes / 2**30:,.1f} GiB, which is "
            "more than half of this machine's memory: use a smaller model"
        )


def _new_model_of_bounded_size(config: TrainingConfig) -> MemoryModel:
    """Make the memory model, but stop at the first weight that is too much, before torch has filled it."""
    sizes: dict[tuple[int, str], int] = {}

    def count(module: torch.nn.Module, name: str, parameter: torch.nn.Parameter) -> None:
        if not torch.nn.parameter.is_lazy(parameter):
            sizes[id(module), name] = parameter.nbytes
            _check_weights_fit(sum(sizes.values()))

    with torch.nn.modules.module.register_module_parameter_registration_hook(count):
        return new_model(config.memory_class, config.input_width, config.model.options)


def _check_sizes(config: TrainingConfig, trial: Trial) -> None:
    """Refuse a model whose weights, states or gradients would not fit in its files or in memory."""
    model = trial.model
    first_layer_bytes = 2 * config.settings["width"] * model.outputs  # it is stored in half precision
    weight_bytes = _total_bytes(model.state_dict().values()) + first_layer_bytes
    _check_weights_fit(weight_bytes)

    state_bytes = _total_bytes(tensors_of(state_after_a_step(model, config.input_width, trial.device)))
    all_state_bytes = state_bytes * config.settings["n_envs"]
    if Device(trial.device).is_cpu:
        checks.fits_in_memory("the memory model's states", _STATE_COPIES * all_state_bytes)
    if _WEIGHT_COPIES_IN_A_CHECKPOINT * weight_bytes + all_state_bytes > _USABLE_SHARE * checkpoints.MAX_BYTES:
        raise InputValueError(
            f"this memory model's weights and states would pass a checkpoint's limit of {checkpoints.MAX_BYTES:,} "
            "bytes: use a smaller model, or fewer n_envs"
        )
    if not Device(trial.device).is_cpu:  # the rest lies in the device's memory, of which torch itself reports a lack
        return

    layer_bytes = _sequence_bytes(config, model.outputs)
    _check_batch_fits(config, layer_bytes)
    if _sequences_in_a_batch(config) > 1:
        _check_batch_fits(config, layer_bytes + _gradient_bytes(trial, state_bytes))


def _gradient_bytes(trial: Trial, state_bytes: int) -> int:
    """Estimate what one more game's sequence makes the model keep for the backward pass."""
    trial.model.train()
    try:
        # More steps add to this, while what the model makes of its weights alone does not.
        return _saved_bytes(trial, trial.rollout_steps) - _saved_bytes(trial, 1)
    except ModelError:
        # `torch.func` refuses to run under the hooks that count. Any other fault is for the rehearsal to report.
        return _STATE_COPIES * state_bytes * trial.rollout_steps
    finally:
        trial.model.eval()


def _saved_bytes(trial: Trial, steps: int) -> int:
    """Count the bytes that one game's sequence leaves for the backward pass, beside the weights."""
    size_by_address: dict[int, int] = {}

    def count(tensor: torch.Tensor) -> torch.Tensor:
        if not tensor.is_sparse:
            storage = tensor.untyped_storage()
            size_by_address[storage.data_ptr()] = storage.nbytes()
        return tensor.detach()

    game = slice(QUIET_GAME, QUIET_GAME + 1)
    with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
        run_model(trial.model, trial.inputs[:steps, game], initial_state(trial.model, 1), trial.starts[:steps, game])
    weights = {tensor.untyped_storage().data_ptr() for tensor in trial.model.state_dict().values()}
    return sum(size for address, size in size_by_address.items() if address not in weights)
