"""Files as people save them give the same images; faulty ones are named."""

import gzip
import io
import struct
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.contract import Run
from harness.errors import HarnessError
from harness.tasks.designs.images import load_images
from harness.tasks.designs.preparing import prepare
from harness.tasks.designs.settings import ImageSettings
from tests.designs.toys import blobs, idx_bytes

IMAGES = blobs(20)


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def npz(save=np.savez, **arrays):
    save(file := io.BytesIO(), **arrays)
    return file.getvalue()


def prepared(folder, contents, test=None, **keys):
    for key, name, stored in (("path", "mine", contents), ("test", "others", test)):
        if stored is not None:
            keys[key] = folder / name
            keys[key].write_bytes(stored)
    facts = prepare(Run(SimpleNamespace(**ImageSettings(**keys).model_dump())), folder)
    return load_images(folder, "train"), load_images(folder, "test"), " ".join(facts["notes"])


def as_set(images):
    return {image.tobytes() for image in images}


SAME = {
    "IDX": (idx_bytes(IMAGES), {}),
    "gzipped IDX": (gzip.compress(idx_bytes(IMAGES)), {}),
    "IDX of floats": (idx_bytes((IMAGES / 255).astype(">f4"), 0x0D), {}),
    "gzipped npy": (gzip.compress(npy(IMAGES)), {}),
    "beside labels": (npz(np.savez_compressed, X=IMAGES, y=np.arange(20), one_hot=np.eye(20, 10)), {}),
    "beside objects": (npz(X=IMAGES, about=np.array({"a": 1})), {}),
    "named for training": (npz(X_Train=IMAGES, X_Test=blobs(5, seed=1)), {}),
    "chosen": (npz(a=blobs(20, seed=1), b=IMAGES), {"array": "b"}),
    "0 to 1": (npy(IMAGES.astype(np.float32) / 255), {}),
    "0 to 1 in half precision": (npy((IMAGES / 255).astype(np.float16)), {}),
    "−1 to 1": (npy(IMAGES / 127.5 - 1), {}),
    "floats to 255": (npy(IMAGES.astype(float)), {}),
    "long integers": (npy(IMAGES.astype(">i8")), {}),
    "16 bits": (npy(IMAGES.astype(np.uint16) * 257), {"range": (0, 65535)}),
    "inverted": (npy(255 - IMAGES), {"range": (255, 0)}),
    "channel last": (npy(IMAGES[..., None]), {}),
    "channel first": (npy(IMAGES[:, None]), {}),
    "flat": (npy(IMAGES.reshape(20, -1)), {}),
    "by columns": (npy(np.asfortranarray(IMAGES)), {}),
    "shuffled, with copies": (npy(np.concatenate([IMAGES[::-1], IMAGES[:3]])), {}),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_same_split(tmp_path, form):
    clean, found = prepared(tmp_path, npy(IMAGES)), prepared(tmp_path, SAME[form][0], **SAME[form][1])
    assert np.array_equal(clean[0], found[0]) and np.array_equal(clean[1], found[1])
    assert (len(found[0]), len(found[1])) == (16, 4) and as_set(found[0]) | as_set(found[1]) == as_set(IMAGES)


@pytest.mark.parametrize("kind", [bool, np.uint8])
def test_black_and_white_images_are_not_taken_for_dark_ones(tmp_path, kind):
    assert np.unique(prepared(tmp_path, npy((IMAGES > 127).astype(kind)))[0]).tolist() == [0, 255]


def with_value(value):
    images = IMAGES / 255
    images[6, 3, 3] = value
    return npy(images)


@pytest.mark.parametrize(
    ("contents", "keys", "message"),
    [
        (b"", {}, "mine: empty"),
        (b"1,2,3\n4,5,6\n", {}, "mine: not an IDX, .npz or .npy file"),
        (b"\x89PNG\r\n", {}, "mine: not an IDX"),
        (idx_bytes(IMAGES)[:-1], {}, r"mine: cut short; its header promises the shape \(20, 12, 12\)"),
        (idx_bytes(IMAGES) + b"\0", {}, "mine: longer than its header's shape"),
        (gzip.compress(idx_bytes(IMAGES))[:-40], {}, "mine: damaged or cut short"),
        (npz(x=IMAGES)[:-40], {}, "mine: damaged or cut short"),
        (struct.pack(">4I", 0x803, 2**31, 28, 28), {}, "over the limit of 200,000,000"),
        (
            idx_bytes(np.arange(50, dtype=np.uint8)),
            {},
            r"shape \(50,\), not \(images, height, width\); are these labels",
        ),
        (npy(np.stack([IMAGES] * 3, -1)), {}, "convert colour to grey"),
        (npy(blobs(1, (28, 28))[0]), {}, r"has the shape \(28, 28\), not"),
        (npy(blobs(20, (30, 28))), {}, "images of 30×28; each side must be a multiple of 4 from 12 to 64"),
        (npy(blobs(20, (8, 8))), {}, "images of 8×8"),
        (npy(IMAGES[:0]), {}, "holds no images"),
        (npy(IMAGES[:8]), {}, "too few images: of 8 distinct ones, 6 are left"),
        (npy(IMAGES), {"test_size": 50}, "0 are left to train on"),
        (with_value(np.nan), {}, "mine: image 7 holds NaN"),
        (with_value(300), {}, "image 7 has values from 0 to 300, outside the range 0 to 255; set 'range"),
        (with_value(255), {}, "mine: 19 of its 20 images have no value above 1, but image 7 goes up to 255"),
        (with_value(-0.2), {}, "image 7 has values from -0.2 to 1, outside the range 0 to 1"),
        (npy((IMAGES / 255 - 0.13) / 0.31), {}, r"run from -0.419\d* to 2.8\d*, which is none of"),
        (npy(IMAGES / 255 - 0.5), {}, "which is none of"),
        (npy(IMAGES // 16), {}, "run from 0 to 15, which is none of"),
        (npy(IMAGES), {"range": (0, 1)}, "image 1 has values from 0 to 255, outside the range 0 to 1$"),
        (npy(IMAGES.astype(object)), {}, "holds Python objects"),
        (npy(IMAGES.astype(complex)), {}, "holds complex128, not real numbers"),
        (npz(a=IMAGES, b=IMAGES), {}, "the arrays a, b could each be the images; set 'array'"),
        (npz(a=np.arange(3), b=np.arange(4)), {}, r"no array of images; it holds a \(3,\), b \(4,\)"),
        (npz(images=IMAGES), {"array": "imgaes"}, "did you mean 'images'"),
        (npz(images=IMAGES[:, :9]), {}, "mine, array 'images': the shape"),
        (npy(IMAGES), {"array": "x"}, "not an .npz file"),
        (npy(IMAGES), {"test": npy(blobs(5, (16, 12)))}, "others: its images are 16×12, and those of mine 12×12"),
        (npy(IMAGES), {"test": npy(IMAGES)}, "others: 0 images that mine lacks"),
        (npy(IMAGES), {"test": npy(blobs(5, seed=1)), "test_size": 6}, "5 images that mine lacks, and 6 are needed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named(tmp_path, contents, keys, message):
    with pytest.raises(HarnessError, match=message):
        prepared(tmp_path, contents, **keys)


@given(st.sampled_from([idx_bytes(IMAGES), npy(IMAGES), npz(np.savez_compressed, x=IMAGES)]), st.data())
def test_a_damaged_file_is_read_or_refused_in_a_line(tmp_path_factory, contents, data):
    place = data.draw(st.integers(0, 127) | st.integers(len(contents) - 80, len(contents) - 1))
    damaged = contents[:place] + data.draw(st.binary(min_size=1, max_size=1)) + contents[place + 1 :]
    try:
        assert len(prepared(tmp_path_factory.mktemp("damaged"), damaged)[1]) == 4
    except HarnessError as error:
        assert str(error).startswith("mine") and "\n" not in str(error)


def test_one_archive_can_give_both_splits_and_no_training_image_is_held_out(tmp_path):
    fresh = blobs(5, seed=1)
    archive = npz(x_train=IMAGES, y_train=np.arange(20), x_test=np.concatenate([IMAGES[:2], fresh]))
    train, test, notes = prepared(tmp_path, archive, archive)
    assert (as_set(train), as_set(test)) == (as_set(IMAGES), as_set(fresh))
    assert "2 of those are also training images" in notes


def test_the_default_digits_are_split_at_random_though_their_file_is_sorted(tmp_path):
    train, test, _ = prepared(tmp_path, None)
    assert (train.shape, test.shape) == ((4_900, 28, 28), (100, 28, 28)) and not as_set(train) & as_set(test)
    # The file starts with its zeros, which have a third more ink than other digits.
    assert test.mean() == pytest.approx(train.mean(), rel=0.1)
