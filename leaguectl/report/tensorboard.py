"""Training's metrics as TensorBoard events."""

import time
from pathlib import Path

from leaguectl.store.folder import Folder
from leaguectl.store.writer import explain_os_errors
from leaguectl.training.events import Event


class TensorBoard:
    """A listener that writes metrics only once they are committed.

    What a crash loses was then never shown, so each curve's steps rise strictly across runs.
    """

    def __init__(self, league: Folder) -> None:
        from tensorboardX.proto import event_pb2
        from tensorboardX.record_writer import masked_crc32c

        self._message, self._checksum = event_pb2.Event, masked_crc32c
        self._league = league
        self._file: Path | None = None
        self._pending: list[bytes] = []

    def __call__(self, event: Event) -> None:
        if event.figures:
            message = self._message(wall_time=time.time(), step=event.steps)
            for tag, value in event.figures.items():
                message.summary.value.add(tag=tag, simple_value=value)
            self._pending.append(message.SerializeToString())
        elif event.kind == "commit" and self._pending:
            self._write()

    def _write(self) -> None:
        with explain_os_errors(self._league.path):
            self._file = self._file or self._new_file()
            with self._file.open("ab") as stream:
                stream.write(b"".join(map(self._record, self._pending)))
        self._pending = []

    def _new_file(self) -> Path:
        """The usual writer starts it, since that is what Weights & Biases listens for."""
        from tensorboardX import event_file_writer

        folder, suffix = self._league.inside("tensorboard").absolute(), f".{time.time_ns()}"
        event_file_writer.EventFileWriter(str(folder), filename_suffix=suffix).close()
        return next(folder.glob(f"*{suffix}"))

    def _record(self, data: bytes) -> bytes:
        """TFRecord framing. tensorboardX's own writer needs a thread, which hides a full disk."""
        parts = len(data).to_bytes(8, "little"), data
        return b"".join(part + int(self._checksum(part)).to_bytes(4, "little") for part in parts)
