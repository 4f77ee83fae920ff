"""Fine-tuning a predictor on a table's labels. No held-out text takes part."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from harness.contract import Run
from harness.errors import HarnessError, some
from harness.tasks.edits.adapters import adapted, merge
from harness.tasks.edits.predictor import Predictor, class_names, open_classifier
from harness.tasks.edits.reading import Record
from harness.tasks.loop import Training, fit_alone
from harness.tasks.stack import Member

BATCH_SIZE, RANK, MOST_TOKENS = 16, 16, 128


def fine_tuned(run: Run, records: Sequence[Record]) -> Predictor:
    """A new head, and adapters on the layers below it."""
    settings, labelled = run.settings, [record for record in records if record.label]
    classes = _classes(settings.path.name, labelled)
    torch.manual_seed(run.seed)
    options = class_names(classes) | {"problem_type": "single_label_classification", "ignore_mismatched_sizes": True}
    predictor, _ = open_classifier(settings.predictor, **options)
    model, most = predictor.model, min(predictor.limit, MOST_TOKENS)

    def loss_of(rows: np.ndarray, step: int) -> Tensor:
        batch = [labelled[row] for row in rows]
        ids = predictor.tokenizer([record.text for record in batch], truncation=True, max_length=most)["input_ids"]
        logits = predictor.logits(ids)
        return cross_entropy(logits, torch.tensor([classes.index(r.label) for r in batch], device=logits.device))

    head = torch.nn.ModuleList(part for part in model.children() if part is not model.base_model)
    with torch.no_grad():
        # An old head with as many classes would start from another task's answers.
        [layer for layer in head.modules() if isinstance(layer, torch.nn.Linear)][-1].weight.zero_()
    with adapted(model.base_model, RANK, run.seed) as adapters:
        member = Member(torch.nn.ModuleList([adapters, head.requires_grad_()]), settings.predictor_lr, weight_decay=0.0)
        fit_alone(Training(run, member, settings.predictor_steps), loss_of, size=len(labelled), batch_size=BATCH_SIZE)
    merge(model.base_model, adapters.state_dict())
    model.requires_grad_(False)
    return predictor


def _classes(file: str, records: Sequence[Record]) -> list[str]:
    counts = Counter(record.label for record in records)
    if len(counts) < 2:
        raise HarnessError(f"{file}: a predictor needs two labels or more, and 'label' has {some(counts) or 'none'}")
    if len(counts) > len(records) / 4 or (all(_is_number(label) for label in counts) and len(counts) > 20):
        raise HarnessError(
            f"{file}: 'label' has {len(counts):,} values in {len(records):,} rows ({some(counts, 3)}); "
            "it should hold a few classes"
        )
    return sorted(counts)


def _is_number(label: str) -> bool:
    return label.strip("+-").replace(".", "").replace(",", "").isdecimal()
