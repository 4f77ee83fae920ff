"""The search for the smallest edit that makes the predictor choose its second class, for many texts in step.

Each round bisects the masked share of each text in a beam: lower after a flip, and higher otherwise. A text
is done after the first round with a flip. Texts share batches and nothing else.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harness.contract import Component
from harness.tasks.edits.editor import LIMIT, Editor
from harness.tasks.edits.infilling import infill
from harness.tasks.edits.maskers import counted_scores
from harness.tasks.edits.predictor import Predictor
from harness.tasks.edits.tokens import Tokens
from harness.tasks.edits.words import Text, distance, filled, masked_spans, ranking
from harness.tasks.streams import stream

Scored = dict[str, tuple[list[float], int]]
"""By text, a masker's scores and the predictor calls that they took."""


@dataclass
class Case:
    """One input, and all that is known of its edits."""

    text: Text
    label: int = 0
    target: int = 0
    known: dict[Text, np.ndarray] = field(default_factory=dict)
    """The class probabilities of every text that was tried."""
    expanded: set[Text] = field(default_factory=set)
    edit: Text | None = None
    size: float = np.inf
    calls: int = 0
    refusal: str = ""

    def flips(self, text: Text) -> bool:
        return bool(self.known[text][self.target] == self.known[text].max())

    def beam(self, width: int) -> list[Text]:
        """The edits that came closest, or at first the input itself."""
        fresh = [text for text, p in self.known.items() if text not in self.expanded and not np.isnan(p[0])]
        return sorted(fresh, key=lambda text: -self.known[text][self.target])[:width]


@dataclass
class _Bisection:
    case: Case
    text: Text
    tokens: Tokens
    ranked: np.ndarray
    draws: np.random.Generator
    high: float
    low: float = 0.0
    waiting: list[Text] = field(default_factory=list)
    """This level's candidates that have not been looked at, smallest first."""
    flipped: bool = False

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2


@dataclass(frozen=True)
class Search:
    predictor: Predictor
    editor: Editor
    masker: Component
    settings: Any
    seed: int
    scored: Scored = field(default_factory=dict)
    """Work that is done already."""
    pulse: Callable[[], None] = lambda: None
    """Called at each level."""

    def __call__(self, texts: Sequence[Text]) -> list[Case]:
        cases = [Case(text, refusal=refusal(self.predictor, self.editor, text)) for text in texts]
        going = [case for case in cases if not case.refusal]
        self._classify([(case, case.text) for case in going])
        for case in going:
            case.label, case.target = np.argsort(-case.known[case.text], kind="stable")[:2].tolist()
        for number in range(self.settings.rounds):
            bisections = [self._begin(case, text, number) for case in going for text in case.beam(self.settings.beam)]
            for level in range(1, self.settings.levels + 1):
                self.pulse()
                # No edit is smaller than one word.
                bisections = [bisection for bisection in bisections if bisection.case.size > 1]
                self._propose(bisections, last=level == self.settings.levels)
                self._judge(bisections)
            going = [case for case in going if case.edit is None]
        return cases

    def _begin(self, case: Case, text: Text, round_: int) -> _Bisection:
        if text == case.text and text.string in self.scored:
            scores, calls = self.scored[text.string]
        else:
            scores, calls = counted_scores(self.masker, self.predictor, text, case.label)
        case.calls += calls
        case.expanded.add(text)
        ranked = ranking(text, np.array(scores), stream(self.seed, "ties", text.key, round_))
        draws = stream(self.seed, "infills", text.key, round_)
        return _Bisection(case, text, self.editor.tokens(text), ranked, draws, self.settings.most_masked)

    def _propose(self, bisections: Sequence[_Bisection], last: bool) -> None:
        settings, classes = self.settings, self.predictor.classes
        masks = [masked_spans(b.ranked, b.middle) for b in bisections]
        clozes = [
            self.editor.cloze(b.tokens, m, classes[b.case.target]) for b, m in zip(bisections, masks, strict=True)
        ]
        draws = [bisection.draws for bisection in bisections]
        infills = infill(self.editor, clozes, draws, settings.samples, settings.top_k, settings.top_p)
        for bisection, spans, drawn in zip(bisections, masks, infills, strict=True):
            case, edits = bisection.case, (filled(bisection.text, spans, fills) for fills in dict.fromkeys(drawn))
            sizes = {edit: distance(case.text, edit) for edit in edits if not edit.punctuation.all()}
            # At the last level a flip steers nothing, so it matters only if it is the smallest yet.
            useful = [edit for edit, size in sizes.items() if 0 < size < (case.size if last else np.inf)]
            bisection.waiting, bisection.flipped = sorted(useful, key=sizes.__getitem__), False

    def _judge(self, bisections: Sequence[_Bisection]) -> None:
        """Classify each level's candidates from the smallest up, and stop at a flip: the rest could change nothing."""
        wave = 1
        while going := [bisection for bisection in bisections if bisection.waiting and not bisection.flipped]:
            self._classify([(bisection.case, edit) for bisection in going for edit in bisection.waiting[:wave]])
            for bisection in going:
                case, tried, bisection.waiting = bisection.case, bisection.waiting[:wave], bisection.waiting[wave:]
                if edit := next(filter(case.flips, tried), None):
                    bisection.flipped = True
                    if (size := distance(case.text, edit)) < case.size:
                        case.edit, case.size = edit, size
            wave += 1
        for bisection in bisections:
            if bisection.flipped:
                bisection.high = bisection.middle
            else:
                bisection.low = bisection.middle

    def _classify(self, wanted: Sequence[tuple[Case, Text]]) -> None:
        new = list({(id(case), text): (case, text) for case, text in wanted if text not in case.known}.values())
        for (case, text), row in zip(new, self.predictor.probabilities([text for _, text in new]), strict=True):
            case.known[text] = row
            case.calls += 1


def refusal(predictor: Predictor, editor: Editor, text: Text) -> str:
    """Why a text cannot be edited, if it cannot."""
    if text.punctuation.all():
        return "it has no words"
    if len(predictor.ids([text])[0]) > predictor.limit:
        return f"it is longer than the predictor's limit of {predictor.limit:,} tokens"
    tokens = editor.tokens(text)
    if len(tokens.ids) > LIMIT:
        return f"it is longer than the editor's limit of {LIMIT} tokens"
    unknown = np.array([editor.tokenizer.unk_token_id in tokens.ids[first:last] for first, last in tokens.of_word])
    return "most of its words are outside the editor's vocabulary" if unknown[~text.punctuation].mean() > 0.5 else ""
