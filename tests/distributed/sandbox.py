"""Runs tests in one process with a network of its own, where they share a real Ray cluster."""

import functools
import importlib
import inspect
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.isolation import isolate

CPUS_A_NODE = 3
_SYSTEM = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 300,
    "health_check_timeout_ms": 20_000,  # A dead node refuses at once; a busy one is only slow.
    "health_check_failure_threshold": 3,
    "prestart_worker_first_driver": False,
    "enable_worker_prestart": False,
}


def sandboxed(test):
    """The test takes no fixtures. It runs in the sandbox, in an empty folder."""

    @functools.wraps(test)
    def outside(sandbox, tmp_path):
        sandbox.submit(_run, inspect.getfile(test), test.__name__, tmp_path).result()

    outside.__signature__ = inspect.signature(outside, follow_wrapped=False)
    return outside


def enter(folder):
    isolate()
    os.environ["RAY_TMPDIR"] = folder


def leave():
    if _cluster.cache_info().currsize:
        _cluster().shutdown()


def short_folder():
    """Ray's sockets need a shorter path than pytest's folders have."""
    return tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True)


def address():
    """Of a head that runs nothing, with two nodes. One that a test killed is replaced."""
    cluster = _cluster()
    while len(cluster.worker_nodes) < 2:
        cluster.add_node(num_cpus=CPUS_A_NODE)
    return cluster.address


@contextmanager
def trainer_on(ray, config, league="league", **flags):
    """With `ray`, on the shared cluster."""
    from leaguectl.commands.train import open_trainer
    from leaguectl.session.request import flag_layer, make_request

    where = address() if ray else None
    with open_trainer(make_request(config, flag_layer(**flags), Path(league), False, where)) as it:
        yield it


def ask(placed, request):
    """`request(actor)`, answered in the actor's process."""
    import ray

    return ray.get(placed.actor.__ray_call__.remote(request))


def process_of(placed):
    return ask(placed, lambda _: os.getpid())


def kill_node_of(placed):
    import ray

    name = ask(placed, lambda _: ray.get_runtime_context().get_node_id())
    (node,) = [node for node in _cluster().worker_nodes if node.node_id == name]
    _cluster().remove_node(node, allow_graceful=False)


@functools.cache
def _cluster():
    from ray.cluster_utils import Cluster

    head = {"num_cpus": 0, "include_dashboard": False, "_system_config": _SYSTEM}
    return Cluster(initialize_head=True, head_node_args=head)


def _run(file, name, folder):
    os.chdir(folder)
    module = importlib.import_module(f"{__package__}.{Path(file).stem}")
    try:
        getattr(module, name).__wrapped__()
    except BaseException as error:
        raise AssertionError(f"{type(error).__name__}: {error}") from error
