"""A user's IDX, .npz or .npy file -> its arrays. The kind of file is told by its first bytes, never by its name."""

import gzip
import math
import struct
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from harness.errors import HarnessError, some, unknown
from harness.tasks.designs.settings import MAX_PIXELS

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_KEYS = {"train": "array", "test": "test_array"}


def read_array(path: Path, name: str | None, split: str) -> tuple[np.ndarray, str]:
    """The array, and how to refer to it in a message. `split` is train or test."""
    with path.open("rb") as file:
        start = file.peek(2)[:2]
        try:
            if start == b"PK":
                return _from_npz(zipfile.ZipFile(file), path.name, name, split)
            if name:
                raise HarnessError(f"{path.name}: not an .npz file, so it has no array {name!r}")
            return _array(gzip.open(file) if start == b"\x1f\x8b" else file, path.name), path.name
        except (HarnessError, MemoryError):
            raise
        except Exception as error:
            # zipfile, gzip and numpy have a dozen kinds of exception between them for a bad byte.
            raise HarnessError(f"{path.name}: damaged or cut short ({' '.join(str(error).split())[:80]})") from None


def _from_npz(archive: zipfile.ZipFile, file: str, name: str | None, split: str) -> tuple[np.ndarray, str]:
    members = [member for member in archive.namelist() if member.endswith(".npy")]
    shapes = {member[:-4]: _header(archive.open(member), file)[0] for member in members}
    if name is None:
        name = _likeliest(shapes, file, split)
    elif name not in shapes:
        raise HarnessError(f"{file}: {unknown('array', name, shapes)}")
    source = f"{file}, array {name!r}"
    return _array(archive.open(f"{name}.npy"), source), source


def _likeliest(shapes: dict[str, tuple[int, ...]], file: str, split: str) -> str:
    """The only array of images, or the only one that is named for the split, such as x_train."""
    pictures = [name for name, shape in shapes.items() if len(shape) > 1 and math.prod(shape[1:]) > 100]
    if not (pictures := pictures or list(shapes) * (len(shapes) == 1)):
        held = some(f"{name} {shape}" for name, shape in shapes.items()) or "no array"
        raise HarnessError(f"{file}: no array of images; it holds {held}")
    if len(pictures := [name for name in pictures if split in name.lower()] or pictures) > 1:
        raise HarnessError(f"{file}: the arrays {some(pictures)} could each be the images; set '{_KEYS[split]}'")
    return pictures[0]


def _array(stream: Any, source: str) -> np.ndarray:
    shape, by_columns, kind = _header(stream, source)
    if kind.kind not in "biuf":
        raise HarnessError(f"{source}: holds {'Python objects' if kind.hasobject else kind}, not real numbers")
    if (size := math.prod(shape)) > MAX_PIXELS:
        raise HarnessError(f"{source}: {size:,} values, over the limit of {MAX_PIXELS:,}")
    values = np.empty(size, kind)
    # In pieces, as a decompressor would otherwise hold a second copy.
    for piece in np.split(values.view(np.uint8), range(2**24, values.nbytes, 2**24)):
        if stream.readinto(piece) < len(piece):
            raise HarnessError(f"{source}: cut short; its header promises the shape {shape}")
    if stream.read(1):
        raise HarnessError(f"{source}: longer than its header's shape, {shape}")
    return values.reshape(shape, order="F" if by_columns else "C")


def _header(stream: Any, source: str) -> tuple[tuple[int, ...], bool, np.dtype]:
    start = stream.read(4)
    if start == npy.MAGIC_PREFIX[:4]:
        stream.seek(0)
        return (npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0)(stream)
    if len(start) == 4 and start[:2] == b"\0\0" and start[2] in _IDX_TYPES:
        return struct.unpack(f">{start[3]}I", stream.read(4 * start[3])), False, np.dtype(_IDX_TYPES[start[2]])
    raise HarnessError(f"{source}: {'not an IDX, .npz or .npy file' if start else 'empty'}")
