"""Device, precision and threads."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch

from leaguectl.config.settings import Settings
from leaguectl.core.errors import UsageError
from leaguectl.core.threads import usable_cores
from leaguectl.networks.fast import int16
from leaguectl.networks.network import Precision


@dataclass(frozen=True)
class DeviceConfig:
    """The `[machine]` settings with nothing left automatic. The names of its fields are stored."""

    device: str
    precision: Precision
    threads: int
    on_ray: bool = False
    """Then each actor's resources say where it runs, and this process only keeps the books."""


def choose_device_config(
    settings: Settings, earlier: dict[str, Any], on_ray: bool = False
) -> DeviceConfig:
    """Fills in what is `auto`, as in the league's `earlier` runs if this machine allows."""
    machine = settings.machine
    if earlier.get("on_ray", False) != on_ray:
        earlier = {}
    stays = machine.device == "auto" and earlier.get("device") == "cpu"
    device = "cpu" if on_ray or stays else find_device(machine.device)
    if earlier.get("device") != device:
        earlier = {}
    kept_in_float32 = machine.precision == "auto" and earlier.get("precision") == "float32"
    precision = "float32" if kept_in_float32 else learner_precision(settings, device)
    usual = earlier.get("threads")
    if not isinstance(usual, int):
        usual = usual_threads()
    threads = machine.threads or min(usual, usable_cores())
    return DeviceConfig(device, precision, threads, on_ray)


def learner_precision(settings: Settings, device: str) -> Precision:
    """For a learner on this machine's `device`: the one that is set, or else the fastest."""
    if settings.machine.precision != "auto":
        return settings.machine.precision
    if device == "cpu" and settings.network.runs_in_numpy:
        return "int16" if int16.IS_AVAILABLE else "float32"
    return "bfloat16" if has_bfloat16(device) else "float32"


def opponent_precision(settings: Settings, learners: Precision) -> Precision:
    """For frozen opponents in training games. Evaluation is always in float32."""
    if settings.machine.half_opponents:
        return "bfloat16"
    return "int16" if learners == "int16" else "float32"


def playing_device(settings: Settings) -> str:
    """For commands other than `train`: the league's own device if it is here, else any."""
    with suppress(UsageError):
        return find_device(settings.machine.device)
    return find_device("auto")


def usual_threads() -> int:
    return min(torch.get_num_threads(), usable_cores(), 8)


def runs_in_numpy(settings: Settings, device: str, precision: Precision) -> bool:
    """Dense networks do on the CPU, unless in bfloat16. Torch then needs no threads."""
    return settings.network.runs_in_numpy and device == "cpu" and precision != "bfloat16"


def find_device(name: str) -> str:
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if name != "cpu" and not (torch.cuda if name == "cuda" else torch.backends.mps).is_available():
        raise UsageError(
            f"This machine's torch has no {name} device. Use --device cpu, or install a build of "
            "torch for your GPU."
        )
    return name


def has_bfloat16(device: str) -> bool:
    """Whether the hardware computes in bfloat16 itself. Emulation is slower than float32."""
    if device == "cuda":
        return torch.cuda.get_device_capability()[0] >= 8
    if not hasattr(torch.cpu, "get_capabilities"):  # Older torch has only a private call.
        return device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return device == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
