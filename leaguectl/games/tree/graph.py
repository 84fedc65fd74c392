"""A game in extensive form, as arrays."""

from dataclasses import dataclass

import numpy as np

from leaguectl.core.policy import Turn

NOBODY = -1
"""The owner of chance nodes and of leaves."""


@dataclass(frozen=True)
class Graph:
    """Nodes and edges, with the root at node 0. Simultaneous moves are made in turn, unseen.

    All seats have perfect recall. Paths may merge where nothing is hidden, if each seat has made
    equally many moves on all of them.
    """

    turns: tuple[Turn, ...]
    """For each seat, the distinct observations on which it ever acts."""
    owners: np.ndarray
    """[nodes]: the seat to move, or NOBODY."""
    rows: np.ndarray
    """[nodes]: what the owner's policy sees, as a row of its turn."""
    infosets: np.ndarray
    """[nodes]: equal where the owner cannot tell nodes apart. May be finer than `rows`."""
    returns: np.ndarray
    """[nodes, seats]: zero except at leaves."""
    parents: np.ndarray
    """[edges]."""
    children: np.ndarray
    """[edges]."""
    actions: np.ndarray
    """[edges]."""
    chances: np.ndarray
    """[edges]: the probability of a chance move; 1 for a seat's."""


@dataclass(frozen=True)
class PlayableGraph(Graph):
    """A tree that also holds what a `Game` must show: waiting seats' views, and early rewards."""

    views: tuple[Turn, ...]
    """For each seat: its `turns`, and then what it sees at the other seats' nodes."""
    sights: np.ndarray
    """[nodes, seats]: each seat's row of its views."""
    earned: np.ndarray
    """[nodes, seats]: the returns so far."""
