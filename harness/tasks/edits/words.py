"""A text as words: what is masked, what is counted, and how an infill is put back. No model is involved."""

import math
import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import regex
from rapidfuzz.distance import LCSseq, Levenshtein

Span = tuple[int, int]
"""From the first to one past the last."""

MOST_SPANS = 28
"""T5 met no more sentinels than this in its pretraining."""

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_LETTERS = rf"[^\W{_UNSPACED}]+"
_WORD = regex.compile(rf"[{_UNSPACED}]|{_LETTERS}(?:['’-]{_LETTERS})*|(\X)\1*(?<!\s)")
_LETTER = regex.compile(r"\w")
_CLOSING = tuple(".,;:!?)]}%")


@dataclass(frozen=True)
class Text:
    """A punctuation mark is a word of its own, and so is each character of a script without spaces."""

    string: str

    @cached_property
    def places(self) -> list[Span]:
        """Each word's characters."""
        return [match.span() for match in _WORD.finditer(self.string)]

    @cached_property
    def words(self) -> list[str]:
        return [self.string[start:end] for start, end in self.places]

    @cached_property
    def punctuation(self) -> np.ndarray:
        return np.array([not _LETTER.match(word) for word in self.words], dtype=bool)

    @property
    def key(self) -> int:
        """Names a text's random streams, so that its draws do not depend on its row or on the other rows."""
        return zlib.crc32(self.string.encode())

    def without(self, word: int) -> "Text":
        return filled(self, [(word, word + 1)], [""])

    def first(self, words: int) -> "Text":
        return Text(self.string[: self.places[words - 1][1]]) if len(self.places) > words else self


def tidy(string: str) -> str:
    """One spelling for accents and for white space, and nothing that a terminal would act on."""
    return " ".join(regex.sub(r"[\p{Cc}\p{Cs}]", " ", unicodedata.normalize("NFC", string)).split())


def ranking(text: Text, scores: np.ndarray, draws: np.random.Generator) -> np.ndarray:
    """Word numbers from the highest score down, with punctuation last and ties in a random order."""
    return np.lexsort((draws.random(len(scores)), -scores, text.punctuation))


def masked_spans(ranked: np.ndarray, share: float) -> list[Span]:
    """The top share of the words, rounded up. Neighbours form one span."""
    spans: list[Span] = []
    for word in sorted(ranked[: max(math.ceil(share * len(ranked) - 1e-9), 1)].tolist()):
        spans.append((spans.pop()[0] if spans and spans[-1][1] == word else word, word + 1))
    while len(spans) > MOST_SPANS:
        nearest = min(range(len(spans) - 1), key=lambda n: spans[n + 1][0] - spans[n][1])
        spans[nearest : nearest + 2] = [(spans[nearest][0], spans[nearest + 1][1])]
    return spans


def filled(text: Text, spans: Sequence[Span], fills: Sequence[str]) -> Text:
    """Every character outside the spans stays as it was, even one that the editor could not write."""
    string = text.string
    for (first, last), fill in reversed(list(zip(spans, fills, strict=True))):
        before, after = string[: text.places[first][0]], string[text.places[last - 1][1] :]
        string = _joined(_joined(before, fill.strip()), after)
    return Text(string.strip())


def _joined(left: str, right: str) -> str:
    if right.startswith((" ", *_CLOSING)):
        return left.rstrip(" ") + right
    ends_a_word = bool(left) and (left.endswith(_CLOSING) or _LETTER.match(left[-1]) is not None)
    return left + " " * (ends_a_word and _LETTER.match(right[:1]) is not None) + right


def distance(original: Text, edit: Text) -> int:
    """The fewest words to insert, delete or replace."""
    return Levenshtein.distance(original.words, edit.words)


def changes(original: Text, edit: Text) -> list[tuple[str, str]]:
    """The edit as stretches that are `kept`, `removed` or `added`. Without the removed ones, they spell it."""
    stretches, written, end, new_end = [], 0, 0, 0
    # The longest common subsequence keeps more words in place than the shortest edit script, and so reads better.
    for start, new_start, size in LCSseq.opcodes(original.words, edit.words).as_matching_blocks():
        if start > end or new_start > new_end:
            reached = edit.places[new_end][0] if new_end < len(edit.places) else len(edit.string)
            stretches.append(("kept", edit.string[written:reached]))
            if start > end:
                stretches.append(("removed", original.string[original.places[end][0] : original.places[start - 1][1]]))
            written = edit.places[new_start - 1][1] if new_start > new_end else reached
            stretches.append(("added", edit.string[reached:written]))
        end, new_end = start + size, new_start + size
    return [(kind, string) for kind, string in [*stretches, ("kept", edit.string[written:])] if string]
