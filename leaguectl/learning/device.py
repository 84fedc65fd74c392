"""Device, precision and threads."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch

from leaguectl.config.settings import Settings
from leaguectl.core.errors import UsageError
from leaguectl.core.threads import usable_cores


@dataclass(frozen=True)
class DeviceConfig:
    """The `[machine]` settings with nothing left automatic. The names of its fields are stored."""

    device: str
    precision: str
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
    precision = "bfloat16" if uses_bfloat16(settings, device) and not kept_in_float32 else "float32"
    usual = earlier.get("threads")
    if not isinstance(usual, int):
        usual = usual_threads()
    threads = machine.threads or min(usual, usable_cores())
    return DeviceConfig(device, precision, threads, on_ray)


def uses_bfloat16(settings: Settings, device: str) -> bool:
    """For a learner on this machine's `device`."""
    if settings.machine.precision != "auto":
        return settings.machine.precision == "bfloat16"
    return (device != "cpu" or not settings.network.runs_in_numpy) and has_bfloat16(device)


def playing_device(settings: Settings) -> str:
    """For commands other than `train`: the league's own device if it is here, else any."""
    with suppress(UsageError):
        return find_device(settings.machine.device)
    return find_device("auto")


def usual_threads() -> int:
    return min(torch.get_num_threads(), usable_cores(), 8)


def runs_in_numpy(settings: Settings, device: str, bfloat16: bool) -> bool:
    """Dense networks in float32 do, on the CPU. Torch's threads would then only get in the way."""
    return settings.network.runs_in_numpy and device == "cpu" and not bfloat16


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
