"""Splits and folds that keep each family of molecules whole. Rows stand in the order of their family's hash."""

import numpy as np


def distinct_in_order(rows: np.ndarray, families: np.ndarray, contents: np.ndarray) -> np.ndarray:
    """One of each copy, sorted by family and then by content, whatever the order of the file."""
    rows = rows[np.unique(contents[rows], return_index=True)[1]]
    return rows[np.argsort(families[rows], kind="stable")]


def cut(rows: np.ndarray, families: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `size` rows from the front, passing over each family that no longer fits; and the rest."""
    taken, room = np.zeros(len(rows), bool), size
    for start, count in zip(*np.unique(families[rows], return_index=True, return_counts=True)[1:], strict=True):
        if count <= room:
            taken[start : start + count], room = True, room - count
        if not room:
            break
    return rows[taken], rows[~taken]


def fold_of(rows: np.ndarray, families: np.ndarray, folds: int) -> np.ndarray:
    """Each row's fold: that in which its family begins, if the rows in hash order are cut into equal parts."""
    own = families[rows]
    return np.searchsorted(np.sort(own), own) * folds // len(rows)
