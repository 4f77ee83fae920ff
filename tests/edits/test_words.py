import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.tasks.edits.words import MOST_SPANS, Text, changes, distance, filled, masked_spans, ranking, tidy

texts = st.lists(st.sampled_from(["a", "b", "isn't", "é", "好", ",", ".", "(", " ", " ", " "]), max_size=14).map(
    lambda parts: Text(tidy("".join(parts)))
)


@pytest.mark.parametrize(
    ("string", "words"),
    [
        ("It isn't well-made... (sadly).", ["It", "isn't", "well-made", "...", "(", "sadly", ")", "."]),
        ("很好 ok", ["很", "好", "ok"]),
        ("यह अच्छा है", ["यह", "अच्छा", "है"]),
        ("wow 👍🏽!", ["wow", "👍🏽", "!"]),
        ("", []),
    ],
)
def test_words(string, words):
    assert Text(string).words == words


@given(texts, texts)
def test_the_distance_is_the_recursive_definition(first, second):
    @cache
    def slow(a, b):
        if not a or not b:
            return len(a) + len(b)
        return min(slow(a[1:], b) + 1, slow(a, b[1:]) + 1, slow(a[1:], b[1:]) + (a[0] != b[0]))

    assert distance(first, second) == slow(tuple(first.words), tuple(second.words))


@given(texts, texts)
def test_the_marked_changes_spell_both_texts(original, edit):
    marked = changes(original, edit)
    assert "".join(text for kind, text in marked if kind != "removed") == edit.string
    assert [word for kind, text in marked if kind != "added" for word in Text(text).words] == original.words


def test_the_highest_score_is_first_and_punctuation_last():
    text = Text("a , b c .")
    assert ranking(text, np.array([1.0, 9, -2, 3, 8]), np.random.default_rng(0)).tolist() == [3, 0, 2, 1, 4]


@given(st.permutations(range(20)), st.floats(0.001, 1))
def test_spans_cover_the_top_words_and_neighbours_share_one(order, share):
    spans = masked_spans(np.array(order), share)
    assert {word for span in spans for word in range(*span)} == set(order[: math.ceil(round(share * 20, 8))])
    assert all(before[1] < after[0] for before, after in zip(spans, spans[1:], strict=False))  # noqa: RUF007


def test_too_many_spans_are_joined_and_still_cover_their_words():
    spans = masked_spans(np.array([*range(0, 200, 2), *range(1, 200, 2)]), 0.5)
    assert len(spans) == MOST_SPANS
    assert {word for span in spans for word in range(*span)} >= set(range(0, 200, 2))


@pytest.mark.parametrize(
    ("spans", "fills", "expected"),
    [
        ([(1, 2)], ["bad"], 'A bad, "cheap" café 👍.'),
        ([(0, 1), (4, 5)], ["", "very dear"], 'good, "very dear" café 👍.'),
        ([(1, 2)], [""], 'A, "cheap" café 👍.'),
        ([(2, 3)], ["and"], 'A good and "cheap" café 👍.'),
        ([(6, 7)], [", really"], 'A good, "cheap", really 👍.'),
    ],
)
def test_an_infill_changes_nothing_outside_its_span(spans, fills, expected):
    assert filled(Text('A good, "cheap" café 👍.'), spans, fills).string == expected
