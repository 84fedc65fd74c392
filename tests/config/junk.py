"""Strategies for data that leaguectl did not write."""

import copy

from hypothesis import strategies as st

JSON = st.recursive(
    st.sampled_from([None, True, -1, 0, 1, 2, 10**9, 10**400, 0.5, "", "main", "O", "V99999999"])
    | st.floats()
    | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


def _paths(node, path=()):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield (*path, key)
            yield from _paths(node[key], (*path, key))


@st.composite
def mutations(draw, document):
    """`document` with one value, at any depth, replaced or removed."""
    *path, last = draw(st.sampled_from(list(_paths(document))))
    node = document = copy.deepcopy(document)
    for key in path:
        node = node[key]
    if draw(st.integers(0, 4)):
        node[last] = draw(JSON)
    else:
        del node[last]
    return document
