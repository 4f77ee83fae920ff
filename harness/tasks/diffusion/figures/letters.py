"""The sequences themselves: logos, and the order in which their letters were revealed."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, Bbox, BboxTransform
from safetensors.numpy import load_file
from scipy.special import entr

from harness.report.blocks import Block
from harness.report.figures import GREY, PALETTE, canvas, finish, label
from harness.report.results import Results
from harness.tasks.diffusion.data.dataset import Dataset, load_dataset
from harness.tasks.diffusion.data.sequences import Sequences
from harness.tasks.diffusion.stored_metrics import stored_samples

MOST_POSITIONS = 60
MOST_SAMPLES = 5_000
SHOWN_SAMPLES = 6
MOST_ORDERS = 4

_NUCLEOTIDES = dict(zip("ACGTU", (PALETTE[n] for n in (2, 0, 1, 3, 3)), strict=True))
_AMINO_ACIDS = {letter: PALETTE[n] for group, n in {"GSTYC": 2, "QN": 4, "KRH": 0, "DE": 3}.items() for letter in group}


def _sampled(results: Results, arm: str) -> list[dict[str, Path]]:
    found = (results.folders.get((arm, seed), {}) for seed in results.layout.seeds)
    return [folders for folders in found if "samples" in folders]


def logos(results: Results, baseline: str) -> Iterator[Block]:
    distances = results.means("kmer_js")
    if baseline not in distances:
        return
    data = load_dataset(_sampled(results, baseline)[0]["data"])
    titles = (
        {distances.idxmax(): " (furthest by kmer_js)", distances.idxmin(): " (closest by kmer_js)"}
        if len(distances) > 1
        else {}
    )
    sets = {"The training data": data.train.tokens}
    for arm in dict.fromkeys([baseline, *reversed(titles)]):
        drawn = [stored_samples(folders["samples"], data).tokens for folders in _sampled(results, arm)]
        sets[label(arm, 70) + titles.get(arm, "")] = np.concatenate(drawn)
    figure = canvas(0.4 + 1.1 * len(sets))
    panels = figure.subplots(len(sets), sharex=True, sharey=True)
    colours = {
        letter: (_NUCLEOTIDES if data.train.letters <= 5 else _AMINO_ACIDS).get(letter, GREY)
        for letter in data.alphabet
    }
    heights = {
        title: _information(_aligned(tokens[:MOST_SAMPLES], data), data.alphabet) for title, tokens in sets.items()
    }
    for panel, (title, matrix) in zip(panels, heights.items(), strict=True):
        _stack_letters(panel, matrix, colours)
        panel.set_title(title, loc="left", fontsize=8)
        panel.set(ylabel="bits", ylim=(0, max(0.1, *(1.05 * m.sum(axis=1).max() for m in heights.values()))))
    panels[-1].locator_params(axis="x", integer=True)
    panels[-1].set_xlim(0.5, len(matrix) + 0.5)
    panels[-1].set_xlabel("Position, with the boxes aligned" if data.truth else "Position")
    caption = (
        "Sequence logos: a stack is taller the more a position is conserved, and a letter's share of it is its "
        "frequency."
    )
    if data.truth:
        caption += " Each sequence is aligned on its likeliest boxes, and its spacer is cut to the shortest."
    yield finish(
        figure,
        "logos",
        caption + f" The first {MOST_POSITIONS} positions." * (not data.truth and data.length > MOST_POSITIONS),
    )


def _stack_letters(panel: Axes, heights: pd.DataFrame, colours: dict) -> None:
    """The tallest on top. One collection holds them all: a patch for each letter takes seconds on proteins."""
    font = FontProperties(family="DejaVu Sans", weight="bold")
    outlines = {letter: TextPath((0, 0), letter, size=1, prop=font) for letter in heights}
    boxes = {letter: outline.get_extents() for letter, outline in outlines.items()}
    glyphs, fills = [], []
    for position, row in heights.iterrows():
        shown = row[row > 0].sort_values()
        for letter, height, top in zip(shown.index, shown, shown.cumsum(), strict=True):
            width = min(1.4 * boxes[letter].width, 0.92)  # A stretched I would be a block.
            place = Bbox.from_bounds(position - width / 2, top - height, width, height)
            glyphs.append(outlines[letter].transformed(BboxTransform(boxes[letter], place)))
            fills.append(colours[letter])
    panel.add_collection(PathCollection(glyphs, facecolors=fills, linewidths=0), autolim=False)


def _aligned(tokens: np.ndarray, data: Dataset) -> np.ndarray:
    if data.truth is None:
        return tokens[:, :MOST_POSITIONS]
    places = data.truth.places[data.truth.evidence(tokens).argmax(1)]
    # The first component has the shortest spacer, and its offsets tell which box each column follows.
    model = data.truth.places[0]
    columns = np.arange(model[-1] + 1)[:MOST_POSITIONS]
    anchor = np.searchsorted(model, columns, side="right") - 1
    return np.take_along_axis(tokens, places[:, anchor] + columns - model[anchor], axis=1)


def _information(tokens: np.ndarray, alphabet: str) -> pd.DataFrame:
    letters = alphabet.rstrip("-")
    counts = np.stack([(tokens == letter).sum(0) for letter in range(len(letters))], axis=1)
    shares = counts / counts.sum(1, keepdims=True).clip(min=1)
    bits = np.log2(len(letters)) - entr(shares).sum(1, keepdims=True) / np.log(2)
    heights = counts / len(tokens) * bits
    # A letter too small to see would only swell the file.
    visible = np.where(heights > 0.01 * heights.sum(1).max(), heights, 0)
    return pd.DataFrame(visible, columns=list(letters), index=range(1, len(counts) + 1))


def reveal_order(results: Results, baseline: str) -> Iterator[Block]:
    kinds: dict[tuple[object, ...], str] = {}
    for arm in sorted(results.runs["arm"].unique(), key=lambda arm: (arm != baseline, arm.count("="))):
        settings = results.circumstances[arm].settings
        if _sampled(results, arm):
            kinds.setdefault((settings.get("sampler"), settings.get("score"), settings.get("remask", "0") != "0"), arm)
    if not (arms := list(kinds.values())[:MOST_ORDERS]):
        return
    figure = canvas(0.5 + 1.3 * len(arms))
    panels = figure.subplots(len(arms), sharex=True, squeeze=False)[:, 0]
    for panel, arm in zip(panels, arms, strict=True):
        folders = _sampled(results, arm)[0]
        samples = stored_samples(folders["samples"], load_dataset(folders["data"]))[:SHOWN_SAMPLES]
        steps = load_file(folders["samples"] / "trace.safetensors")["revealed_at"][:SHOWN_SAMPLES]
        share = np.ma.masked_where(steps == 0, steps / steps.max())[:, :MOST_POSITIONS]
        extent = (0.5, share.shape[1] + 0.5, len(share) - 0.5, -0.5)
        image = panel.imshow(
            share, cmap=sns.color_palette("mako", as_cmap=True), vmin=0, vmax=1, aspect="auto", extent=extent
        )
        _write_letters(panel, samples, share)
        panel.set_title(label(arm, 70), loc="left", fontsize=8)
        panel.set_yticks([])
        sns.despine(ax=panel, left=True, bottom=True)
    panels[-1].set_xlabel("Position")
    figure.colorbar(
        image, ax=panels, label="When it was revealed, as a share of the steps", aspect=12 * len(arms) + 8
    ).outline.set_visible(False)
    caption = (
        "Each row is one sample, and each letter is coloured by when it was last revealed, from dark (first) to light. "
        "Letters of one colour were drawn in one step, without seeing each other. That costs little if they are "
        "independent, and much within a motif."
    )
    yield finish(figure, "reveal-order", caption)


def _write_letters(panel: Axes, samples: Sequences, share: np.ndarray) -> None:
    """As markers: one call a letter, where text would take one a cell."""
    for token, letter in enumerate(samples.alphabet):
        rows, columns = np.nonzero(samples.tokens[:, :MOST_POSITIONS] == token)
        outline = TextPath((0, 0), letter, size=1, prop=FontProperties("DejaVu Sans Mono"))
        glyph = outline.transformed(Affine2D().translate(-0.3, -0.36))
        size = (14 * np.abs(glyph.vertices).max()) ** 2
        panel.scatter(
            columns + 1, rows, size, np.where(share[rows, columns] > 0.6, "black", "white"), marker=glyph, linewidth=0
        )
