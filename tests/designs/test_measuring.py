"""The probe, the history and the score."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from harness.tasks.designs.figures.strips import outline
from harness.tasks.designs.history import History
from harness.tasks.designs.places import places_of
from harness.tasks.designs.probes import square
from harness.tasks.designs.reading import read_array
from harness.tasks.designs.similarity import similarity
from harness.tasks.designs.tensors import levels, signed, tensor
from harness.tasks.designs.training import coverage, warped
from tests.designs.toys import blobs, square_mask
from tests.support import SHARED, needs_real_data

SQUARE = square((28, 28), 6)
centres = st.tuples(st.floats(3.5, 24.5), st.floats(3.5, 24.5))


@given(centres)
def test_the_square_is_its_formula(centre):
    assert SQUARE(tensor(centre)).flatten().cpu().numpy() == pytest.approx(square_mask(28, 6, centre), abs=1e-5)


def test_the_squares_bounds_and_fixed_places():
    assert (SQUARE.low, SQUARE.high) == ((3.5, 3.5), (24.5, 24.5))
    assert SQUARE.fixed[:6] == [(x, y) for y in (14, 7, 21) for x in (10, 17)]
    assert [len(places_of(SQUARE, spacing).designs) for spacing in (1, 0.5)] == [21**2, 43**2]


@pytest.mark.parametrize(("centre", "known"), [((10.5, 14.5), 36), ((10, 14), 49)])
def test_a_whole_pixel_centre_shows_a_row_and_a_column_more(centre, known):
    truth = signed(blobs(1, (28, 28))[0])
    read = History.empty(truth).after(SQUARE(tensor(centre)), truth).read()
    assert (read.covered == 1).sum() == known
    assert (read.y - truth)[read.covered == 1].abs().max() < 1e-6


@given(st.lists(centres, min_size=1, max_size=6))
def test_a_history_is_the_union_of_its_masks_times_the_image(designs):
    truth = signed(blobs(1, (28, 28))[0])
    history = History.empty(truth)
    for design in designs:
        history = history.after(SQUARE(tensor(design)), truth)
    union = 1 - np.prod([1 - square_mask(28, 6, design) for design in designs], axis=0)
    assert np.abs(history.covered.flatten().cpu().numpy() - union).max() < 1e-4
    assert (history.y - history.covered * truth).abs().max() < 1e-5


def test_places_are_scored_as_their_dense_masks_would_be():
    probe, images = square((12, 20), 3), signed(blobs(3, (12, 20)))
    places = places_of(probe, 0.5)
    expected = (probe(places.designs)[:, None] * images).square().sum((1, 2, 3))
    assert places.scores(images, lambda seen: seen.square().sum((1, 2))).tolist() == pytest.approx(
        expected.tolist(), 1e-4
    )


def test_training_sees_one_to_six_squares_or_none():
    settings = SimpleNamespace(train_measurements=6, unconditional=0.1)
    areas = coverage(square((64, 64), 2), 1_000, settings, np.random.default_rng(0)).sum((1, 2)).cpu().numpy()
    shares = np.bincount(np.rint(areas / areas[(areas > 0) & (areas < 6)].mean()).astype(int)) / 1_000
    assert shares[:7] == pytest.approx([0.1] + [0.15] * 6, abs=0.04)


def test_grey_levels_survive_the_round_trip_and_a_tiny_warp():
    images = blobs(3)
    assert (levels(signed(images)) == images).all()
    assert (levels(warped(signed(images), 1e-6, np.random.default_rng(0))) == images).all()
    assert (levels(warped(signed(images), 0.1, np.random.default_rng(0))) != images).mean() > 0.9


def test_ssim_is_the_published_formula_for_each_image_alone():
    truth = blobs(1, (16, 20))[0]
    images = (blobs(6, (16, 20), seed=1) * np.linspace(0, 1, 6)[:, None, None] / 2 + truth / 2).astype(np.uint8)
    bell = np.exp(-(np.arange(-5, 6) ** 2) / (2 * 1.5**2))

    def local(x):
        return (sliding_window_view(x, (11, 11), axis=(-2, -1)) * np.outer(bell, bell)).sum((-2, -1)) / bell.sum() ** 2

    x, y = images / 255, truth / 255
    luminance = (2 * local(x) * local(y) + 0.01**2) / (local(x) ** 2 + local(y) ** 2 + 0.01**2)
    variances = local(x * x) - local(x) ** 2 + local(y * y) - local(y) ** 2
    structure = (2 * (local(x * y) - local(x) * local(y)) + 0.03**2) / (variances + 0.03**2)
    assert similarity(images.reshape(2, 3, 16, 20), truth).ravel() == pytest.approx(
        (luminance * structure).mean((1, 2))
    )


def test_an_outline_runs_along_the_pixels_edges():
    edges = {tuple(map(tuple, edge)) for edge in outline(np.array([[0, 0, 1], [0, 0, 0]], bool)).tolist()}
    assert edges == {((2, 0), (3, 0)), ((2, 1), (3, 1)), ((2, 0), (2, 1)), ((3, 0), (3, 1))}


@needs_real_data
def test_six_fixed_squares_on_black_score_as_an_independent_implementation_found():
    digits = read_array(SHARED / "mnist" / "t10k-images-idx3-ubyte.gz", None, "test")[0][:500]
    covered = 1 - (1 - SQUARE(tensor(SQUARE.fixed[:6]))).prod(0).cpu().numpy()
    assert np.median([similarity(covered * digit, digit) for digit in digits]) == pytest.approx(0.866, abs=0.01)
