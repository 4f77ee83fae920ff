"""Opening a Hugging Face model by name or folder, quietly, and with a one-line error."""

from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import try_to_load_from_cache
from huggingface_hub.utils import logging as hub_logging

from harness.errors import HarnessError
from harness.tasks.runtime import device


def open_model(role: str, source: str | Path, kind: Any, **options: Any) -> tuple[Any, Any, set[str]]:
    """The model in evaluation mode, its tokenizer, and the weights that its files did not supply."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    hub_logging.set_verbosity_error()
    # The cache comes first: it needs no network, and a name keeps its meaning while a study grows.
    try:
        model, tokenizer, found = _load(role, source, kind, options, cached=True)
    except HarnessError:
        model, tokenizer, found = _load(role, source, kind, options, cached=False)
    fresh = {*found["missing_keys"], *(key for key, *_ in found["mismatched_keys"])}
    return model.to(device()).eval().requires_grad_(False), tokenizer, fresh


def _load(role: str, source: str | Path, kind: Any, options: dict[str, Any], cached: bool) -> tuple[Any, Any, Any]:
    name, _, revision = source.partition("@") if isinstance(source, str) else (str(source), "", "")
    where = {"revision": revision or None, "trust_remote_code": False, "local_files_only": cached}
    try:
        model, found = kind.from_pretrained(name, dtype=torch.float32, output_loading_info=True, **where, **options)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **where)
    except Exception as error:
        cause = str(error).strip().split("\n")[0][:240]
        raise HarnessError(f"the {role} {shown(source)} cannot be loaded: {cause}") from error
    # A folder without a tokenizer's files yields one that knows only the special tokens.
    if not tokenizer.is_fast or len(tokenizer) < len(tokenizer.all_special_ids) + 5:
        raise HarnessError(f"the {role} {shown(source)} has no tokenizer.json; save its tokenizer beside it")
    return model, tokenizer, found


def revision_of(source: str | Path) -> str | None:
    """The commit that a name stands for in the cache, once it has been loaded. A folder has none."""
    if isinstance(source, Path):
        return None
    name, _, revision = source.partition("@")
    found = try_to_load_from_cache(name, "config.json", revision=revision or None)
    return Path(found).parent.name if isinstance(found, str) else None


def shown(source: str | Path) -> str:
    return repr(source.name if isinstance(source, Path) else source)
