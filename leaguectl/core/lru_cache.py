"""A bounded cache for models and their weights."""

from collections.abc import Callable
from typing import Generic, TypeVar

import cachetools

T = TypeVar("T")
_LEAST_BYTES = 64_000  # Even a tiny model costs this much in Python objects.


class LRUCache(Generic[T]):
    """Makes what it lacks. An item larger than `capacity` is kept too, until the next one comes."""

    def __init__(self, capacity: float, size: Callable[[T], int] = lambda _: 1) -> None:
        room = max(capacity, 1)
        self._items = cachetools.LRUCache[str, T](room, lambda item: min(size(item), room))

    @classmethod
    def of_megabytes(cls, megabytes: float, size: Callable[[T], int]) -> "LRUCache[T]":
        return cls(megabytes * 1e6, lambda item: size(item) + _LEAST_BYTES)

    def get(self, key: str, make: Callable[[], T]) -> T:
        if key not in self._items:
            self._items[key] = make()
        return self._items[key]
