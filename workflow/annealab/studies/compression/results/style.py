"""One colour and one marker for each method, in every figure."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from annealab.reporting.figures import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION, generate_colours
from annealab.studies.compression.results.methods import label, origin
from annealab.studies.compression.results.paper import TABLE, published
from annealab.studies.compression.settings import READING, RECORDED_SUFFIX

# The controls and baselines take their colours from Paul Tol's muted scheme, and differ by dashes too.
LOOKS = {
    "adam": (BLUE, "o"),
    "annealing": (VERMILION, "s"),
    "genetic": (GREEN, "^"),
    "annealing-recorded": ("#8C3B00", "s"),
    "genetic-recorded": ("#005C42", "^"),
    "annealing-fast": (ORANGE, "D"),
    READING: ("#332288", "v"),
    "search": (PURPLE, "P"),
    "adam-reconstruction": (SKY, "v"),
    "adam-cd3": ("#332288", "<"),
    "adam-pcd": ("#44AA99", ">"),
    "annealing-cold": ("#882255", "p"),
    "block-means": ("#BBBBBB", "s"),
    "pca": (GREY, "o"),
    "jpeg": ("#999933", "X"),
    "webp": (BLACK, "*"),
}
EXTRA_COLOURS, EXTRA_MARKERS = ("#AA4499", "#CC6677", "#663300", "#117788"), "hXP*<>"  # for any other method
DASHES = {"recorded": "-.", "control": "--", "matched": "--", "baseline": ":"}


def look(method: str, methods: Iterable[str] = (), short: bool = False) -> dict[str, Any]:
    """Return the line style of `method`. No two of `methods`, which are all those of the part, share a colour."""
    extra = sorted({method, *methods} - LOOKS.keys(), key=lambda name: (origin(name) != "yours", name))
    looks = LOOKS | dict(zip(extra, zip(generate_colours(EXTRA_COLOURS), cycle(EXTRA_MARKERS)), strict=False))
    colour, marker = looks[method]
    return {
        "color": colour,
        "marker": marker,
        "linestyle": DASHES.get(origin(method), "-"),
        "label": label(method, short),
    }


def plain_numbers(axis: Axis) -> None:
    """On a logarithmic axis."""
    axis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 4, 5, 7)))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())


def logarithmic_errors(axes: Axes) -> None:
    axes.set_yscale("log")
    plain_numbers(axes.yaxis)


def mark_published(axes: Axes, methods: Iterable[str], bpp: float) -> list[float]:
    """A line at the paper's MSE for each of these methods that has one. Returns their heights."""
    names = {method.removesuffix(RECORDED_SUFFIX) for method in methods}
    errors = {name: published(name, "mse", bpp) for name in TABLE if name in names}
    for name, error in errors.items():
        axes.axhline(error, color=look(name)["color"], linestyle=":", linewidth=1)
    if errors:
        axes.plot([], [], color=GREY, linestyle=":", linewidth=1, label="the paper's test MSE")
    return list(errors.values())


def legend_below(figure: Figure, columns: int) -> None:
    entries = {name: line for axes in figure.axes for line, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    if entries:
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)
