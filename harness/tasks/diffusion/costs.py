"""Rough costs on one CPU core. They size jobs and pace the progress bar, and never change a result."""

import gzip
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from harness.contract import Cost

_TORCH_MB = 500
_PROBED_BYTES = 200_000


@dataclass(frozen=True)
class _Size:
    length: float
    train: float
    test: float


@cache
def _size(data: Any) -> _Size:
    """For a file, guessed from its first lines: planning must not wait for all of it to be read."""
    if (path := data.path or data.train) is None:
        return _Size(data.length, data.train_size or 16_384, data.test_size or 512)
    packed, head = path.suffix.lower() == ".gz", b""
    with suppress(OSError, EOFError, zlib.error), (gzip.open if packed else open)(path, "rb") as file:
        head = file.read(_PROBED_BYTES)
    records = max(head.count(b">") or head.count(b"\n"), 1)
    letters = sum(len(line) for line in head.splitlines() if not line.startswith((b">", b"#")))
    length = data.window or min(max(letters / records, 8), 4_096)
    count = path.stat().st_size * (4 if packed else 1) * letters / max(len(head), 1) / length
    return _Size(length, min(data.train_size or count, count), data.test_size or min(count / 10, 2_048))


def _forward(arm: Any, size: _Size) -> float:
    """Seconds for one sequence."""
    attention = 2 + size.length / 150 if arm.network == "transformer" else 1
    return 0.65e-6 * size.length * (arm.width / 32) ** 1.3 * (arm.depth + 0.5) / 2.5 * attention


def _parameters(arm: Any, size: _Size) -> float:
    return arm.width * (200 + size.length + arm.depth * 8 * arm.width)


def _resident(arm: Any, size: _Size) -> float:
    """Megabytes for torch, the data and a few copies of the weights."""
    return _TORCH_MB + (size.train * (100 + 4 * size.length) + 40 * _parameters(arm, size)) / 1e6


def preparing(data: Any, _: Any) -> Cost:
    size = _size(data)
    letters = size.train * size.length
    return Cost(0.3 + 1e-5 * size.train + 3e-8 * letters, 200 + (500 * size.train + 12 * letters) / 1e6, letters / 1e6)


def training(arm: Any, data: Any) -> Cost:
    size = _size(data)
    steps = 0 if arm.weights else arm.steps * (2e-3 + 3.2 * arm.batch_size * _forward(arm, size))
    attention = arm.width * size.length / 4 if arm.network == "transformer" else 0
    activations = arm.batch_size * size.length * 4 * (200 + arm.depth * (12 * arm.width + attention))
    seconds = steps + arm.validations * 2_048 * _forward(arm, size)
    return Cost(seconds, _resident(arm, size) + activations / 1e6, 8 * _parameters(arm, size) / 1e6)


def _walk(arm: Any, size: _Size, rows: float) -> float:
    steps = size.length / 2 if arm.sampler == "entropy_bound" else arm.sample_steps
    return rows * steps * 1.2 * _forward(arm, size)


def sampling(arm: Any, data: Any) -> Cost:
    size = _size(data)
    letters = arm.samples * (size.length + 16)
    return Cost(_walk(arm, size, arm.samples), _resident(arm, size) + 16 * letters / 1e6, 0.008 + letters / 1e6)


def likelihood(arm: Any, data: Any) -> Cost:
    size = _size(data)
    if arm.remask or arm.sampler in ("p2", "remdm") or arm.score == "sampled":
        return Cost(2 * size.test * _forward(arm, size), _resident(arm, size))
    walks = arm.orders if arm.score == "random" else 1
    return Cost(walks * _walk(arm, size, size.test), _resident(arm, size), 22 * size.test / 1e6)


def bound(arm: Any, data: Any) -> Cost:
    size = _size(data)
    masks = min(max(8_192, size.test), 16 * size.test)
    return Cost(1.2 * masks * _forward(arm, size), _resident(arm, size), 11 * size.test / 1e6)
