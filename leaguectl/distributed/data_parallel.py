"""One learner over several processes, through torch's DistributedDataParallel."""

import os
import socket
from datetime import timedelta

import psutil
import torch
from torch import Tensor, distributed
from torch.nn.parallel import DistributedDataParallel

from leaguectl.core.errors import UsageError
from leaguectl.learning.algorithm import Trainee
from leaguectl.learning.minibatches import Minibatch
from leaguectl.learning.ppo.fused import FusedLoss
from leaguectl.learning.ppo.losses import TorchLoss
from leaguectl.learning.ppo.update import PPO
from leaguectl.rollout.trajectory import Trajectory

_TIMEOUT = timedelta(minutes=10)


class ParallelPPO(PPO):
    """Every process gets the same unroll and generator, and works on its share of each minibatch.

    All then hold the whole minibatch's gradient and take the same step. So any one's saved state
    is that of a single learner, and says nothing of how many there were.
    """

    def __init__(self, trainee: Trainee) -> None:
        super().__init__(trainee)
        self._replica = DistributedDataParallel(
            self.module,
            broadcast_buffers=False,
            find_unused_parameters=self.module.actor.encoder is not None,
        )

    def backpropagate(
        self, data: Trajectory, batch: Minibatch, loss: TorchLoss | FusedLoss
    ) -> Tensor:
        processes = distributed.get_world_size()
        share = batch.split(processes)[distributed.get_rank()]
        # A process with no rows must still take part, so it sends a gradient of zero.
        share, weight = (share, 1) if len(share.rows) else (batch, 0)
        outputs = self._replica(data, share)
        # DistributedDataParallel averages over processes, where the shares need summing.
        gradient, sums = loss.gradient(outputs, share.rows, weight * processes / len(batch.rows))
        torch.autograd.backward(outputs, gradient)
        distributed.all_reduce(sums := weight * sums)
        return sums


def parallel_algorithm(name: str) -> type[ParallelPPO]:
    if name != "ppo":
        raise UsageError(
            f"Only PPO can share its updates among processes, and learner.algorithm is {name}. "
            "Leave `processes` under ray.learners at 1."
        )
    return ParallelPPO


def open_store(host: str, processes: int) -> distributed.TCPStore:
    """The rendezvous. It is given a socket, or it would listen on every interface."""
    host = _address(host)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, 0), family=family)
    return distributed.TCPStore(
        host,
        listener.getsockname()[1],
        processes,
        is_master=True,
        timeout=_TIMEOUT,
        wait_for_workers=False,
        master_listen_fd=listener.detach(),
        use_libuv=False,  # It takes no socket before torch 2.8, and Windows lacks it.
    )


def find_store(host: str, port: int, processes: int) -> distributed.TCPStore:
    return distributed.TCPStore(host, port, processes, timeout=_TIMEOUT, use_libuv=False)


def join_group(
    store: distributed.TCPStore, rank: int, processes: int, host: str, gpus: float
) -> None:
    """`host` is this node's address in the cluster, and `gpus` this process's share of one."""
    if interface := interface_of(host):  # Else gloo goes by the host's name, often to loopback.
        for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
            os.environ.setdefault(name, interface)
    backend = "nccl" if gpus == 1 else "gloo"  # NCCL refuses two processes on one GPU.
    distributed.init_process_group(
        backend, store=store, rank=rank, world_size=processes, timeout=_TIMEOUT
    )


def interface_of(host: str) -> str | None:
    address = _address(host)
    address = "127.0.0.1" if address.startswith("127.") else address
    interfaces = psutil.net_if_addrs().items()
    return next((name for name, own in interfaces if address in (a.address for a in own)), None)


def _address(host: str) -> str:
    """A node may be known by a name."""
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return str(min(found, key=lambda entry: entry[0] != socket.AF_INET)[4][0])
