from functools import partial

import pytest

from leaguectl.core.lru_cache import LRUCache
from leaguectl.league.roster import Player
from leaguectl.networks.model_file import encode_model
from leaguectl.policies.cache import PolicyCache
from tests.scripted import Script, new_model


def test_the_model_used_longest_ago_makes_room():
    game, fetched = Script([]), []

    def fetch(key):
        fetched.append(key)
        return encode_model(new_model(game))

    cache = PolicyCache(game, fetch, megabytes=0.15)
    for key in "abacab":
        cache.model(Player(0, key, "historical", 0, 1, weights=key))
    assert fetched == list("abcb")


@pytest.mark.parametrize("megabytes", [0, 0.001])
def test_an_item_too_large_for_the_cache_stays_until_the_next(megabytes):
    cache, made = LRUCache.of_megabytes(megabytes, lambda _: 1), []
    for key in "aabba":
        cache.get(key, partial(made.append, key))
    assert made == list("aba")
