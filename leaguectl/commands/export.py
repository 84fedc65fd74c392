"""`export`: a league's player as a file of its own."""

from dataclasses import dataclass
from pathlib import Path

from leaguectl.core.errors import UsageError
from leaguectl.store.folder import Folder
from leaguectl.store.outputs import check_output, write_atomically


@dataclass(frozen=True)
class Exported:
    player: str
    file: str
    format: str
    bytes: int


def export(
    league: Path, player: str, file: Path, trust: bool = False, opset: int | None = None
) -> Exported:
    """The file's suffix picks the format. Safetensors is a copy, which runs no code."""
    kind = file.suffix.lower().removeprefix(".")
    if kind not in ("safetensors", "onnx"):
        raise UsageError(f"{file} names no format. End it in .safetensors or .onnx.")
    if opset is not None and kind != "onnx":
        raise UsageError("--opset is for ONNX. End the file's name in .onnx, or leave it out.")
    check_output(file)
    folder = Folder(league)
    member = folder.read(
        hold=lambda checkpoint: [checkpoint.state.find(player).weights]
    ).state.find(player)
    data = folder.weights(member.model_key)
    if kind == "onnx":
        from leaguectl.policies.model_file import decode_model
        from leaguectl.policies.onnx_file import encode_onnx

        data = encode_onnx(decode_model(data, f"The model of {member.name}", trust), opset)
    write_atomically(file, data)
    return Exported(member.name, str(file), kind, len(data))
