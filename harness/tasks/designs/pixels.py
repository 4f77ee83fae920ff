"""An array as people save images -> grey levels from 0 to 255, [images, height, width]."""

import math

import numpy as np

from harness.errors import HarnessError
from harness.tasks.designs.settings import PATCH, SIDES

Range = tuple[float, float]
_ROUNDING = 1e-5
_ADVICE = "; set 'range: [black, white]'"


def grey_levels(array: np.ndarray, source: str, given: Range | None) -> tuple[np.ndarray, Range]:
    """The images, and the values that were taken for black and white."""
    images = _upright(array, source)
    lows, highs = (ends(axis=(1, 2)).astype(float) for ends in (images.min, images.max))
    if len(broken := np.flatnonzero(~(np.isfinite(lows) & np.isfinite(highs)))):
        raise HarnessError(f"{source}: image {broken[0] + 1:,} holds NaN or infinity")
    black, white = given or _suggested(lows, highs, source)
    slack = _ROUNDING * abs(white - black)
    if len(outside := np.flatnonzero((lows < min(black, white) - slack) | (highs > max(black, white) + slack))):
        first = outside[0]
        raise HarnessError(
            f"{source}: image {first + 1:,} has values from {lows[first]:g} to {highs[first]:g}, outside the range "
            f"{black:g} to {white:g}" + _ADVICE * (given is None)
        )
    parts = [np.rint((part.astype(float) - black) * (255 / (white - black))).astype(np.uint8) for part in _cut(images)]
    return np.concatenate(parts), (black, white)


def _upright(array: np.ndarray, source: str) -> np.ndarray:
    shape = array.shape
    if array.ndim == 4 and 1 in (shape[1], shape[3]):
        array = array.squeeze(3 if shape[3] == 1 else 1)
    elif array.ndim == 2 and (side := math.isqrt(shape[1])) ** 2 == shape[1] and side >= SIDES[0]:
        array = array.reshape(-1, side, side)
    if array.ndim != 3:
        hint = "; are these labels?" * (array.ndim == 1) + "; convert colour to grey" * (array.ndim == 4)
        raise HarnessError(f"{source}: has the shape {shape}, not (images, height, width){hint}")
    if not len(array):
        raise HarnessError(f"{source}: holds no images")
    if any(side not in SIDES for side in array.shape[1:]):
        raise HarnessError(
            f"{source}: the shape {shape} gives images of {array.shape[1]:,}×{array.shape[2]:,}; each side must be a "
            f"multiple of {PATCH} from {SIDES[0]} to {SIDES[-1]}"
        )
    return array


def _suggested(lows: np.ndarray, highs: np.ndarray, source: str) -> Range:
    """A usual range, if the values fill most of it. Standardised or dim images would otherwise pass as dark ones."""
    low, high = lows.min(), highs.max()
    black, white = (0, 255) if high > 127 else (-1, 1) if low < -0.5 else (0, 1)
    if white == 1 and not 0.5 < high <= 1 + _ROUNDING:
        raise HarnessError(
            f"{source}: its values run from {low:g} to {high:g}, which is none of 0 to 1, −1 to 1 and 0 to 255{_ADVICE}"
        )
    if white == 255 and (faint := np.sum((highs > 0) & (highs <= 1))) > len(highs) / 100 and high <= 255:
        raise HarnessError(
            f"{source}: {faint:,} of its {len(highs):,} images have no value above 1, but image {highs.argmax() + 1:,} "
            f"goes up to {high:g}; put them on one scale, or{_ADVICE[1:]}"
        )
    return black, white


def _cut(images: np.ndarray) -> list[np.ndarray]:
    return np.split(images, range(1_024, len(images), 1_024))
