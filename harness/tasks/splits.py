"""Splitting data by the hash of its contents, so that no file order, seed or copy moves an item across."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")


def rank(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()


def by_rank(items: Iterable[T], content: Callable[[T], bytes]) -> dict[bytes, list[T]]:
    """The copies of each distinct item, in the order of their hashes. Held-out items are cut from the front."""
    copies: dict[bytes, list[T]] = {}
    for item in items:
        copies.setdefault(rank(content(item)), []).append(item)
    return {key: copies[key] for key in sorted(copies)}


def say_left_out(counts: Mapping[str, int]) -> str:
    omitted = "; ".join(f"{why}: {count:,}" for why, count in counts.items() if count)
    return f"Left out: {omitted or 'nothing'}."
