"""Device, precision and threads."""

import os
from dataclasses import dataclass
from typing import Any

import torch

from leaguectl.config.settings import Settings
from leaguectl.core.errors import UsageError


@dataclass(frozen=True)
class DeviceConfig:
    """The `[machine]` settings with nothing left automatic. The names of its fields are stored."""

    device: str
    precision: str
    threads: int


def choose_device_config(
    settings: Settings, earlier: dict[str, Any], on_ray: bool = False
) -> DeviceConfig:
    """Fills in what is `auto`, as in the league's `earlier` runs if this machine allows."""
    machine, cores = settings.machine, os.cpu_count() or 1
    # On Ray, each actor's resources say where it runs, and this process only keeps the books.
    stays = machine.device == "auto" and earlier.get("device") == "cpu"
    device = "cpu" if on_ray or stays else find_device(machine.device)
    if earlier.get("device") != device:
        earlier = {}
    precision: str = machine.precision
    if precision == "auto":
        in_torch = device != "cpu" or not settings.network.is_dense
        wanted = earlier["precision"] == "bfloat16" if earlier else in_torch
        precision = "bfloat16" if wanted and has_bfloat16(device) else "float32"
    usual = earlier.get("threads")
    if not isinstance(usual, int):
        usual = usual_threads()
    return DeviceConfig(
        device, precision, machine.threads or max(1, min(usual, cores - machine.workers))
    )


def usual_threads() -> int:
    return min(torch.get_num_threads(), 8)


def runs_in_numpy(settings: Settings, config: DeviceConfig) -> bool:
    """Dense networks in float32 do, on the CPU. Torch's threads would then only get in the way."""
    return settings.network.is_dense and (config.device, config.precision) == ("cpu", "float32")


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
    return device == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
