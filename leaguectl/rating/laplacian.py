"""Linear algebra on a weighted graph's Laplacian, which is the precision of a rating fit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leaguectl.rating.counts import connected_groups, degree

_PLAIN_STEPS = 25
_MAX_STEPS = 1_000


@dataclass(frozen=True, eq=False)
class Laplacian:
    """L = sum of weight (e_first - e_second)(e_first - e_second)^T, on the `free` nodes.

    Edges are sorted by `first`. The other nodes are held at 0; every component must have one.
    """

    first: np.ndarray
    second: np.ndarray
    weight: np.ndarray
    free: np.ndarray

    def divergence(self, flow: np.ndarray) -> np.ndarray:
        """What flows out of each free node: [edges] -> [nodes]."""
        nodes = len(self.free)
        out = np.bincount(self.first, flow, nodes) - np.bincount(self.second, flow, nodes)
        return out * self.free

    def solve(self, target: np.ndarray, tolerance: float = 1e-3) -> np.ndarray:
        """L^-1 target, by conjugate gradients.

        A well-mixed schedule needs only the diagonal as its preconditioner. A long ladder, or
        clusters that barely met, go on with the multilevel one.
        """
        x, residual = np.zeros(len(target)), target.copy()
        goal = tolerance**2 * (target @ self._by_diagonal(target))
        for precondition, steps in (self._by_diagonal, _PLAIN_STEPS), (self._by_level, _MAX_STEPS):
            direction, previous = np.zeros(len(x)), 1.0
            for _ in range(steps):
                guess = precondition(residual)
                if (size := residual @ guess) <= goal:
                    return x
                direction = guess + size / previous * direction
                image = (self._diagonal * direction - self._adjacency(direction)) * self.free
                length, previous = size / (direction @ image), size
                x += length * direction
                residual -= length * image
        return x

    def inverse_factor(self) -> np.ndarray:
        """F [nodes, nodes] with F F^T = L^-1, by a dense Cholesky decomposition."""
        from scipy.linalg import cholesky, lapack

        dense = np.diag(np.where(self.free, self._diagonal * (1 + 1e-12), 1.0))
        inner = self.free[self.first] & self.free[self.second]
        a, b = self.first[inner], self.second[inner]
        dense[a, b] = dense[b, a] = -self.weight[inner]
        # The transpose is the same matrix in Fortran's order, so both calls work in place.
        upper = cholesky(dense.T, overwrite_a=True)
        factor = lapack.dtrtri(upper, overwrite_c=True)[0] if len(upper) else upper
        factor[~self.free] = 0
        return factor

    def sampled_factor(self, samples: int, rng: np.random.Generator) -> np.ndarray:
        """F [nodes, samples] with E[F F^T] = L^-1 (Papandreou and Yuille 2010).

        Each column solves for noise whose covariance is L, so memory stays linear. A ladder's
        slowest mode is 1 / nodes of that noise but most of the variance, hence the tolerance.
        """
        tolerance = 0.02 / np.sqrt(len(self.free))
        size = np.sqrt(self.weight * 12 / samples)
        noise = (size * (rng.random(len(size)) - 0.5) for _ in range(samples))
        return np.stack([self.solve(self.divergence(flow), tolerance) for flow in noise], axis=1)

    @cached_property
    def _diagonal(self) -> np.ndarray:
        return degree(len(self.free), self.first, self.second, self.weight)

    @cached_property
    def _adjacency(self) -> Callable[[np.ndarray], np.ndarray]:
        from scipy.sparse import csr_array

        nodes, a, b, weight = len(self.free), self.first, self.second, self.weight
        upper = csr_array((weight, b, np.searchsorted(a, np.arange(nodes + 1))), (nodes, nodes))
        lower = upper.T
        return lambda x: upper @ x + lower @ x

    @cached_property
    def _levels(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Ever coarser clusters, as (each node's cluster, 1 / the weight leaving each cluster).

        Each node joins its heaviest edge, as in Boruvka's algorithm. Jitter breaks ties, which
        would otherwise swallow a whole ladder in one level.
        """
        a, b, weight, free = self.first, self.second, self.weight, self.free
        rank = weight * np.random.default_rng(0).uniform(1, 2, len(weight))
        levels = []
        while (inner := free[a] & free[b]).any():
            heaviest = np.zeros(len(free))
            for end in a, b:
                np.maximum.at(heaviest, end[inner], rank[inner])
            joined = inner & ((rank == heaviest[a]) | (rank == heaviest[b]))
            cluster = connected_groups(len(free), a[joined], b[joined])
            free = np.bincount(cluster, free) > 0
            between = cluster[a] != cluster[b]
            a, b = cluster[a[between]], cluster[b[between]]
            weight, rank = weight[between], rank[between]
            levels.append((cluster, free / np.where(free, degree(len(free), a, b, weight), 1)))
        return levels

    def _by_diagonal(self, residual: np.ndarray) -> np.ndarray:
        return residual / np.where(self.free, self._diagonal, np.inf)

    def _by_level(self, residual: np.ndarray) -> np.ndarray:
        """The sum of the diagonal preconditioners of all levels (Bramble, Pasciak and Xu 1990)."""
        corrections = [self._by_diagonal(residual)]
        for cluster, inverse in self._levels:
            residual = np.bincount(cluster, residual)
            corrections.append(inverse * residual)
        total = corrections.pop()
        for cluster, _ in reversed(self._levels):
            total = corrections.pop() + total[cluster]
        return total
