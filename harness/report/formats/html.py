"""index.html: one file, with its style, script and figures inside it."""

import base64
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from harness.report.blocks import Block, plain, spans

_TAGS = {"name": "code", "strong": "strong", "added": "ins", "removed": "del"}
_SHAPES = {"plain": "{}"} | {style: f"<{tag}>{{}}</{tag}>" for style, tag in _TAGS.items()}


def _inline(text: str) -> Markup:
    # A long grid name may break after any of its commas.
    return Markup().join(
        Markup(_SHAPES[style]).format(escape(stretch).replace(",", Markup(",<wbr>")) if style == "name" else stretch)
        for style, stretch in spans(text)
    )


def render_html(title: str, subtitle: str, blocks: Sequence[Block]) -> str:
    loader = PackageLoader("harness.report.formats", "page")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "inline": _inline,
        "plain": plain,
        "kind": lambda block: type(block).__name__,
        "base64": lambda content: base64.b64encode(content).decode(),
    }
    return environment.get_template("page.html").render(title=title, subtitle=subtitle, blocks=blocks)
