"""An ONNX file as a policy: one of ours, or any graph from observations to logits or actions."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from leaguectl.core.errors import UsageError, require
from leaguectl.core.game import Seat
from leaguectl.core.policy import Policy, Turn
from leaguectl.core.spaces import flat_size, flatten, mask_size
from leaguectl.networks.distributions import distribution_of
from leaguectl.policies.foreign.sampling import sample_legal

_TYPES = {"float": "float32", "double": "float64"}


class OnnxPolicy(Policy):
    """Inputs are `seat`, `state`, any with `mask` in its name, and one more for the observation."""

    def __init__(self, file: Path, seat: Seat) -> None:
        runtime, self._seat = require("onnxruntime", "onnx"), seat
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            self._session = runtime.InferenceSession(str(file), options, ["CPUExecutionProvider"])
        except Exception as error:  # Its own errors have no common class.
            raise UsageError(
                f"The ONNX file does not load on its own: {error!s:.200}. If its weights are in a "
                "second file, export it with external_data=False."
            ) from None
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.action_repeat = int(metadata.get("leaguectl.hold", 1))
        inputs = self._session.get_inputs()
        self._inputs = {_role(x.name) if len(inputs) > 1 else "observation": x for x in inputs}
        if len(self._inputs) < len(inputs) or "observation" not in self._inputs:
            raise UsageError("The ONNX graph must take one observation. Flatten a Dict into one.")
        size = math.prod(self._inputs["observation"].shape[1:])
        needed = flat_size(seat.observation_space)
        if size > needed or (size < needed and "seat" not in self._inputs):  # Ours has no one-hot.
            raise UsageError(
                f"The ONNX graph takes {size} numbers, and an observation has {needed}."
            )
        first, width = self._session.get_outputs()[0], mask_size(seat.action_space)
        if width and "int" not in first.type and first.shape[1:] != [width]:
            raise UsageError(
                f"The ONNX graph's first output has the shape {first.shape}, and there are {width} "
                "actions. Put the logits first."
            )

    def initial_state(self, seat: int, episodes: int) -> np.ndarray | None:
        given = self._inputs.get("state")
        return None if given is None else np.zeros((episodes, *given.shape[1:]), np.float32)

    def act(self, turn: Turn, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        outputs = self._run(turn)
        first, state = next(iter(outputs.values())), outputs.get("next_state")
        if "deviation" in outputs and "probabilities" in outputs:
            space, logits = self._seat.action_space, np.log(outputs["probabilities"] + 1e-30)
            levels = distribution_of(space, logits.shape[1] // flat_size(space))
            return levels.to_actions(levels.sample(logits, None, rng, 1.0)[0]), state
        if "deviation" in outputs:
            return rng.normal(outputs["mean"], outputs["deviation"]), state
        if turn.masks is None or first.dtype.kind in "iu":
            return first, state
        if "probabilities" in outputs or ((first >= 0).all() and np.allclose(first.sum(axis=1), 1)):
            first = np.log(np.maximum(first, 1e-30))
        return sample_legal(self._seat.action_space, first, turn.masks, rng), state

    def _run(self, turn: Turn) -> dict[str, np.ndarray]:
        flat = flatten(self._seat.observation_space, turn.observations)
        shape = self._inputs["observation"].shape
        values: dict[str, Any] = {
            "observation": flat[:, : np.prod(shape[1:])].reshape(len(flat), *shape[1:]),
            "seat": np.full(len(flat), turn.seat),
            "mask": turn.masks,
            "state": turn.state,
        }
        feed = {
            given.name: values[role].astype(_dtype(given)) for role, given in self._inputs.items()
        }
        size = 1 if shape[0] == 1 else len(flat)  # It may have been exported for one row.
        runs = [
            self._session.run(None, {name: array[row : row + size] for name, array in feed.items()})
            for row in range(0, len(flat), size)
        ]
        names = (output.name for output in self._session.get_outputs())
        return dict(zip(names, map(np.concatenate, zip(*runs, strict=True)), strict=True))


def _role(name: str) -> str:
    return name if name in ("seat", "state") else "mask" if "mask" in name else "observation"


def _dtype(given: Any) -> str:
    name = given.type.removeprefix("tensor(").removesuffix(")")
    return _TYPES.get(name, name)
