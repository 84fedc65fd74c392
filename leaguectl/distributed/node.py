"""What every actor does first in its new process."""

from contextlib import ExitStack

import torch

from leaguectl.core.threads import use_threads
from leaguectl.distributed import code_upload


def set_up_process(cpus: float, in_numpy: bool) -> ExitStack:
    """Finds users' files, and takes a thread a CPU for as long as the result is kept."""
    code_upload.use_uploaded_code()
    threads, held = max(1, int(cpus)), ExitStack()
    torch.set_num_threads(1 if in_numpy else threads)
    held.enter_context(use_threads(threads))
    return held
