"""Each table as booktabs LaTeX, and one document that sets them all. They compile with pdflatex."""

import unicodedata
from collections.abc import Sequence

from harness.report.blocks import Table, plain, spans

_LONG_ROWS = 30
_WIDE_CHARACTERS = 28

_SYMBOLS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*-"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "–": "--",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "∞": r"$\infty$",
}
_ACCENTS = {
    "\u0300": "`",
    "\u0301": "'",
    "\u0302": "^",
    "\u0303": "~",
    "\u0308": '"',
    "\u030a": "r",
    "\u030c": "v",
    "\u0327": "c",
}
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΞΠΣΦΨΩ"


def _character(character: str) -> str:
    if character in _SYMBOLS or character.isascii():
        return _SYMBOLS.get(character, character)
    if character in _GREEK:
        word = unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{word.title() if character.isupper() else word.lower()}$"
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    # pdflatex stops at a character that it has no glyph for.
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _inline(text: str) -> str:
    return "".join(_span(style, "".join(map(_character, stretch))) for style, stretch in spans(text))


def _span(style: str, escaped: str) -> str:
    if style == "name":
        # The typewriter font has a real underscore, and a long grid name may break after a comma.
        return r"\texttt{" + escaped.replace(r"\_", r"{\char95}").replace(",", r",\allowbreak{}") + "}"
    if style == "removed":
        return r"\textit{[" + escaped + "]}"  # Striking out would need a package.
    return escaped if style == "plain" else r"\textbf{" + escaped + "}"


def render_table(table: Table) -> str:
    """Needs the packages booktabs, array and, for a long table, longtable."""
    cells = table.cells()
    wide = [max(len(plain(cell.text)) for cell in column) > _WIDE_CHARACTERS for column in zip(*cells, strict=True)]
    share = (0.94 - 0.105 * wide.count(False)) / max(sum(wide), 1)
    wrapped = rf">{{\raggedright\arraybackslash}}p{{{max(share, 0.15):.2f}\linewidth}}"
    columns = "".join(wrapped if w else "r" if n else "l" for w, n in zip(wide, table.numeric(), strict=True))
    head = ["\\toprule", " & ".join(_inline(cell.text) for cell in table.head()) + r" \\", "\\midrule"]
    body = [" & ".join(_inline(cell.text) for cell in row) + r" \\" for row in cells]
    caption = rf"\caption{{{_inline(table.caption)}}}\label{{tab:{table.slug}}}"
    if len(cells) > _LONG_ROWS:
        start = [
            rf"{{\footnotesize\begin{{longtable}}{{{columns}}}",
            caption + r" \\",
            *head,
            r"\endfirsthead",
            *head,
            r"\endhead",
        ]
        lines = [*start, *body, r"\bottomrule", r"\end{longtable}}"]
    else:
        start = [r"\begin{table}[htbp]", r"\centering\footnotesize", caption, rf"\begin{{tabular}}{{{columns}}}", *head]
        lines = [*start, *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join([r"% \usepackage{array,booktabs,longtable}", *lines, ""])


def render_document(tables: Sequence[Table]) -> str:
    preamble = [
        r"\documentclass{article}",
        r"\usepackage[landscape,margin=18mm]{geometry}",
        r"\usepackage{array,booktabs,longtable}",
        r"\setlength{\LTcapwidth}{\linewidth}",
    ]
    inputs = [rf"\input{{{table.slug}}}\clearpage" for table in tables]
    return "\n".join([*preamble, r"\begin{document}", *inputs, r"\end{document}", ""])
