"""Numbers as a reader should see them: with no more digits than their standard error supports."""

import math

from harness.report.blocks import Cell

DASH = "–"


def rounded(value: float, se: float = math.nan, *, signed: bool = False) -> str:
    """To the SE's first digit, or its second if the first is 1 or 2. Without an SE, to four digits."""
    if not math.isfinite(value):
        return DASH
    magnitude = math.floor(math.log10(abs(value))) if value else 0
    exact = not (math.isfinite(se) and se > 1e-15 * abs(value))
    place = min(magnitude - 3, 0) if exact else math.floor(math.log10(se / 3))
    sign = "+" if signed else ""
    if place < -8 or magnitude > 14:
        text = f"{value:{sign}.{min(max(magnitude - place, 0), 14) if value else 0}e}"
    else:
        text = f"{round(value, -place) + 0.0:{sign},.{max(-place, 0)}f}"
        text = text.rstrip("0").rstrip(".") if exact and "." in text else text
    return (text.lstrip("+") if not text.strip("+0.") else text).replace("-", "−")


def with_se(value: float, se: float, *, signed: bool = False) -> str:
    text = rounded(value, se, signed=signed)
    return f"{text} ± {rounded(se, se)}" if math.isfinite(se) and math.isfinite(value) else text


def two_digits(value: float) -> str:
    return rounded(value, abs(value) * 0.3 if value else math.nan)


def p_value(p: float) -> str:
    return DASH if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def number(text: str, key: float, aside: str = "") -> Cell:
    return Cell(text, key if math.isfinite(key) else None, aside=aside)


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def listed(words: list[str], most: int = 4) -> str:
    """a, b and c."""
    shown = words if len(words) <= most else [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
