"""One look for every figure: seaborn's colour-blind palette, as PNG for the page and as PDF for a paper."""

import io
import warnings

import matplotlib.figure
import seaborn as sns
from matplotlib.backends.backend_agg import FigureCanvasAgg

from harness.report.blocks import Figure, clean
from harness.stats.scores import Scores

WIDTH = 8.0
PALETTE = sns.color_palette("colorblind")
INK, GREY, FAINT = "#1c2430", "#6b7480", "#dfe3e8"

sns.set_theme(
    context="paper",
    style="ticks",
    palette="colorblind",
    font="DejaVu Sans",
    rc={
        "text.parse_math": False,  # An arm's name may hold dollar signs.
        "pdf.fonttype": 42,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "axes.titlesize": 9,
        "axes.labelsize": 8.5,
        "axes.formatter.useoffset": False,
        "xtick.labelsize": 7.5,
        "ytick.labelsize": 7.5,
        "legend.fontsize": 7.5,
        "legend.frameon": False,
    },
)


def canvas(height: float) -> matplotlib.figure.Figure:
    figure = matplotlib.figure.Figure(figsize=(WIDTH, height), dpi=170, layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def finish(figure: matplotlib.figure.Figure, slug: str, caption: str) -> Figure:
    png, pdf = io.BytesIO(), io.BytesIO()
    with warnings.catch_warnings():
        # A name in a script that the font lacks shows as boxes here, and in full in the tables.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(png, format="png", metadata={"Software": None})
        figure.set_layout_engine("none")
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Figure(slug, caption, png.getvalue(), pdf.getvalue())


def label(text: str, most: int = 58) -> str:
    text = clean(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def axis_label(scores: Scores, *, judged: bool = False) -> str:
    distance = ", distance from target" if judged and scores.target is not None else ""
    return label(scores.name, 40) + distance + (f" ({scores.spec.unit})" if scores.spec.unit else "")
