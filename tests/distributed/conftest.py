import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest

from tests.distributed import sandbox as inside


@pytest.fixture(scope="module")
def sandbox(private_home):
    spawn = multiprocessing.get_context("spawn")
    with (
        inside.short_folder() as folder,
        ProcessPoolExecutor(1, spawn, inside.enter, (folder,)) as process,
    ):
        yield process
        process.submit(inside.leave).result()
