"""The figures of the target `claims`."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from annealab.files import Row, read_csv, read_json
from annealab.machines.patches import POSITIONS
from annealab.reporting.figures import BLACK, BLUE, GREEN, ORANGE, PURPLE, WIDTH, save_figure
from annealab.studies.compression.results.methods import clock_unit
from annealab.studies.compression.results.statements import EVERY, case_name
from annealab.studies.compression.results.style import (
    legend_below,
    logarithmic_errors,
    look,
    mark_published,
    plain_numbers,
)
from annealab.studies.compression.runs import SHARED, SHORT

CASES = dict(
    zip((case_name(*case) for case in EVERY), zip((BLUE, ORANGE, GREEN, PURPLE), "osD^", strict=True), strict=True)
)

Points = dict[tuple[str, str], list[tuple[float, float]]]  # by method and seed


def draw(files: Mapping[str, Path], figures: Path) -> None:
    about, curves = read_json(files["about.json"]), read_csv(files["curves.csv"])
    curves = [point for point in curves if point["share"] != SHORT] or curves

    def save(figure: Figure, name: str, caption: str) -> None:
        if about["source"] != "cifar10":
            figure.suptitle(about["data"][0].upper() + about["data"][1:], fontsize=8)
        save_figure(figure, figures, f"claims-{name}", f"{caption} {about['basis']}")

    figure = _errors(curves, "seconds", f"Training time ({clock_unit(about)})", about)
    caption = (
        "Validation error by training time, with a line for each seed. At 0.75 bits the time is the upper layer's."
    )
    save(figure, "time", caption)
    if about.get("counted"):
        counts = (
            point | {"count": int(point["iteration"]) * about["evaluations"][point["method"]]} for point in curves
        )
        counted = [point for point in counts if point["count"]]
        caption = "Validation error by evaluations of the objective, for the methods that only evaluate it."
        save(_errors(counted, "count", "Evaluations for each machine", about), "evaluations", caption)
    caption = (
        "The ratios of errors behind the verdicts. Bars are 95% intervals from pairing by position, and thin lines "
        "show how far longer runs might move them. A statement holds if all of these lie in its shaded range."
    )
    save(_ratios(read_csv(files["ratios.csv"])), "evidence", caption)
    caption = "Validation error by iteration. Iterations of different methods differ in cost."
    save(_errors(curves, "iteration", "Iterations for each machine", about), "iterations", caption)


def _errors(curves: Sequence[Row], cost: str, cost_title: str, about: Mapping[str, Any]) -> Figure:
    """`cost` is the column along the x axis."""
    panels: dict[tuple[float, str], Points] = defaultdict(lambda: defaultdict(list))
    for point in curves:
        points = panels[float(point["bpp"]), point["share"]][point["method"], point["seed"]]
        points.append((float(point[cost]), float(point["validation_mse"])))
    rows = 2 if len(panels) == 4 else 1
    figure = Figure(figsize=(WIDTH, 0.7 + 2.2 * rows))
    grid = figure.subplots(rows, len(panels) // rows, squeeze=False)
    comparable = about["source"] == "cifar10" and len(about["positions"]) == POSITIONS
    for axes, ((bpp, share), runs) in zip(grid.flat, panels.items(), strict=True):
        lines = [np.transpose(points) for points in runs.values()]
        for (method, _), line in zip(runs, lines, strict=True):
            axes.plot(*line, markevery=[-1], linewidth=1.1, **look(method, about["methods"], short=share == SHORT))
        levels = [errors[-1] for _, errors in lines]
        if comparable and share != SHARED:
            levels += mark_published(axes, [method for method, _ in runs], bpp)
        top = 1.3 * max(levels)
        first = min(spent[np.argmax(errors < top)] for spent, errors in lines)
        axes.set(title=case_name(bpp, share), xscale="log", xlabel=cost_title)
        logarithmic_errors(axes)
        last = 1.6 * max(spent[-1] for spent, _ in lines)
        axes.xaxis.set_minor_formatter(NullFormatter())  # the range always holds a power of ten
        axes.set(xlim=(min(first / 2, last / 10), last), ylim=(0.9 * min(levels), top))
    for axes in grid[:, 0]:
        axes.set_ylabel("Validation MSE (grey levels²)")
    legend_below(figure, 3)
    return figure


def _ratios(ratios: Sequence[Row]) -> Figure:
    """Ratios of times are left to the tables, unless there are no others."""
    ratios, claims = [row for row in ratios if row["number"] != "2"] or ratios, defaultdict(list)
    for row in ratios:
        claims[f"{row['number']}. {row['claim']}"].append(row)
    means = [1, *(float(row["mean"]) for row in ratios)]
    limits = min(means) / 1.1, max(means) * 1.1

    def shown(row: Row, *columns: str) -> np.ndarray:
        return np.clip([float(row[column]) for column in columns], *limits)

    figure = Figure(figsize=(WIDTH, 1 + 0.42 * len(claims)))
    axes = figure.subplots()
    for place, rows in enumerate(claims.values()):
        band = place - 0.45, place + 0.45
        axes.fill_betweenx(band, *shown(rows[0], "least", "most"), color="#e4eef5", linewidth=0)
        for row, height in zip(rows, np.linspace(*band, len(rows) + 2)[1:-1], strict=True):
            case = row["case"].partition(", against")[0]
            colour, marker = CASES[case]
            axes.plot(shown(row, "floor", "ceiling"), [height] * 2, color=colour, linewidth=0.5)
            axes.plot(shown(row, "low", "high"), [height] * 2, color=colour, linewidth=2, solid_capstyle="butt")
            axes.plot(float(row["mean"]), height, color=colour, marker=marker, markersize=3, linestyle="", label=case)
    axes.axvline(1, color=BLACK, linewidth=0.6)
    axes.set(xscale="log", xlim=limits, ylim=(len(claims) - 0.5, -0.5), xlabel="Ratio")
    plain_numbers(axes.xaxis)
    axes.set_yticks(range(len(claims)), [textwrap.fill(claim, 52) for claim in claims])
    axes.grid(visible=False, axis="y")
    legend_below(figure, 4)
    return figure
