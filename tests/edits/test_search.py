from dataclasses import replace

import numpy as np
import pytest

from harness.tasks.edits.editing import outcomes_of
from harness.tasks.edits.infilling import infill
from harness.tasks.edits.maskers import counted_scores
from harness.tasks.edits.search import Search
from harness.tasks.edits.settings import EditSettings
from harness.tasks.edits.words import Text, distance, filled, masked_spans, ranking
from harness.tasks.streams import stream
from tests.edits import toys

STRINGS = [string for string, _ in toys.sentences(24)]


def search_with(predictor, editor, masker="occlusion", seed=0, **settings):
    return Search(predictor, editor, toys.component(masker), EditSettings(**settings), seed)


def as_published(search, text):
    """One input, every level of every bisection, and every candidate classified. Returns the smallest distance."""
    predictor, editor, settings = search.predictor, search.editor, search.settings
    label, target = np.argsort(-predictor.probabilities([text])[0])[:2]
    beam, tried, expanded, sizes = [text], {}, set(), []
    for number in range(settings.rounds):
        for base in beam:
            scores = np.array(counted_scores(search.masker, predictor, base, label)[0])
            ranked = ranking(base, scores, stream(search.seed, "ties", base.key, number))
            low, high, draws = 0, 0.55, stream(search.seed, "infills", base.key, number)
            for _ in range(settings.levels):
                spans = masked_spans(ranked, (low + high) / 2)
                cloze = editor.cloze(editor.tokens(base), spans, predictor.classes[target])
                edits = [
                    filled(base, spans, f) for f in infill(editor, [cloze], [draws], settings.samples, 30, 0.95)[0]
                ]
                edits = [edit for edit in edits if distance(text, edit) and not edit.punctuation.all()]
                found = {e: p for e, p in zip(edits, predictor.probabilities(edits), strict=True) if np.isfinite(p[0])}
                flips = [distance(text, edit) for edit, p in found.items() if p.argmax() == target]
                low, high = (low, (low + high) / 2) if flips else ((low + high) / 2, high)
                tried, sizes = tried | found, sizes + flips
        if sizes:
            return min(sizes), number
        expanded |= set(beam)
        beam = sorted((edit for edit in tried if edit not in expanded), key=lambda e: -tried[e][target])[
            : settings.beam
        ]
    return np.inf, settings.rounds


@pytest.mark.parametrize(("masker", "samples"), [("occlusion", 15), ("random", 2)])
def test_the_shortcuts_find_as_small_an_edit_as_trying_everything(predictor, editor, masker, samples):
    search = search_with(predictor, editor, masker, samples=samples)
    cases = search([Text(string) for string in STRINGS])
    assert sum(case.calls for case in cases) == predictor.calls
    sizes, rounds = zip(*(as_published(search, Text(string)) for string in STRINGS), strict=True)
    assert [case.size for case in cases] == list(sizes)
    assert len(set(sizes)) > 1 and (masker != "random" or 1 in rounds)


def test_an_edit_truly_flips_to_the_second_class(predictor, editor):
    outcomes = [o for o in outcomes_of(search_with(predictor, editor), STRINGS) if o.edit]
    assert len(outcomes) > 20
    for outcome in outcomes:
        assert outcome.label == toys.CLASSES[toys.true_class(outcome.text)]
        assert outcome.target == ("good" if outcome.label == "bad" else "bad")
        assert toys.true_class(outcome.edit) in (toys.CLASSES.index(outcome.target), None)
        assert outcome.minimality == distance(Text(outcome.text), Text(outcome.edit)) / len(Text(outcome.text).words)


def test_each_odd_text_gets_its_own_edit_or_reason_whatever_stands_beside_it(predictor, editor):
    odd = {
        "": "it has no words",
        "?!": "it has no words",
        "the lens " * 30: f"it is longer than the predictor's limit of {toys.LIMIT} tokens",
        "这个相机很好": "most of its words are outside the editor's vocabulary",
        "superb": "",
        "this café is superb": "",
        "a " * (toys.LIMIT - 3) + "superb": "",
    }
    strings = [string for pair in zip(odd, STRINGS, strict=False) for string in pair] + STRINGS[:1]
    search = search_with(predictor, editor)
    together = list(outcomes_of(search, strings))
    assert [outcome.text for outcome in together] == strings
    assert [outcome.reason for outcome in together[:-1:2]] == list(odd.values())
    assert "café" in together[10].edit
    for outcome in together:
        (alone,) = outcomes_of(search, [outcome.text])
        assert (outcome.edit, outcome.reason, outcome.predictor_calls) == (
            alone.edit,
            alone.reason,
            alone.predictor_calls,
        )


def test_nothing_to_search_is_no_error(predictor, editor):
    assert [outcome.reason for outcome in outcomes_of(search_with(predictor, editor), [""])] == ["it has no words"]


def test_a_predictor_that_never_changes_its_mind_gives_no_edit(predictor, editor):
    predictor.model.classifier.bias[0] = 100
    outcomes = list(outcomes_of(search_with(predictor, editor, samples=2), STRINGS[:3]))
    assert {(outcome.edit, outcome.reason) for outcome in outcomes} == {(None, "no edit that was tried flips it")}


def test_the_seed_decides_the_draws(predictor, editor):
    search = search_with(predictor, editor, "random", samples=3)
    edits = [[o.edit for o in outcomes_of(replace(search, seed=seed), STRINGS[:8])] for seed in (0, 0, 1)]
    assert edits[0] == edits[1] != edits[2]
