"""The figures of the target `compression`."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from annealab.bpp import BPPS
from annealab.files import Row, read_csv, read_json
from annealab.reporting.figures import WIDTH, save_figure
from annealab.studies.compression.results.methods import (
    LIMITED,
    clock_unit,
    figure_names,
    label,
    origin,
    recorded_caveat,
)
from annealab.studies.compression.results.paper import TABLE
from annealab.studies.compression.results.style import legend_below, logarithmic_errors, look, mark_published
from annealab.studies.compression.settings import RECORDED_SUFFIX

ERROR = "MSE (grey levels²)"
HOLLOW = {"linestyle": ":", "linewidth": 0.8, "fillstyle": "none", "markersize": 6}


def draw(files: Mapping[str, Path], figures: Path) -> None:
    about, results = read_json(files["about.json"]), read_csv(files["compression.csv"])
    names = figure_names({row["method"] for row in results})
    source = f"Data: {about['data']}, at the {about['budget']} budget.{recorded_caveat(about)}"

    def save(figure: Figure, name: str, caption: str) -> None:
        if about["source"] != "cifar10":
            figure.suptitle(about["data"][0].upper() + about["data"][1:], fontsize=8)
        save_figure(figure, figures, f"compression-{name}", f"{caption} {source}")

    short = {row["method"] for row in results if row["note"].startswith(LIMITED)}
    save(
        _quality(results, short, about), "quality", "Test error by rate; lower is better. The tables have the controls."
    )
    curves = [point for point in read_csv(files["curves.csv"]) if point["method"] != "search"]
    recorded = {point["method"] for point in curves if origin(point["method"]) == "recorded"}
    if "time" in names:
        local = [point for point in curves if point["method"] not in recorded]
        caption = "Validation error by training time, for all positions. At 0.75 bits a network's lower layer is given."
        save(_curves(local, short, about, "seconds", f"Training time ({clock_unit(about)})"), "time", caption)
    if "recorded" in names:
        shown = recorded | {method.removesuffix(RECORDED_SUFFIX) for method in recorded}
        figure = _curves(
            [point for point in curves if point["method"] in shown], short, about, "iteration", "Iterations"
        )
        save(figure, "recorded", "Validation error by iteration: the recorded runs beside the local ones.")
    if "samples" in names:
        samples = dict(np.load(files["samples.npz"]))
        save(_samples(samples, short), "samples", "The first test images, and what each method makes of them.")
    if "filters" in names:
        filters = dict(np.load(files["filters.npz"]))
        caption = "The 24 units of one central machine at 1.5 bits a pixel, strongest first, each at full contrast."
        save(_filters(filters, short), "filters", caption)


def _quality(results: Sequence[Row], short: Collection[str], about: Mapping[str, Any]) -> Figure:
    methods = list(dict.fromkeys(row["method"] for row in results))
    longest = [method for method in methods if method + RECORDED_SUFFIX not in methods]
    groups = {
        "The paper's methods": [method for method in longest if origin(method) in ("published", "recorded")],
        "Other codes of the same size": [
            method for method in methods if origin(method) in ("ours", "yours", "baseline")
        ],
    }
    panels = {title: group for title, group in groups.items() if group} or {"Controls": methods}
    figure = Figure(figsize=(WIDTH, 3.8))
    for axes, (title, group) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        for method in group:
            by_bpp = [[r for r in results if r["method"] == method and float(r["bpp"]) == bpp] for bpp in BPPS]
            rates, errors = ([fmean(float(r[name]) for r in rows) for rows in by_bpp] for name in ("actual_bpp", "mse"))
            axes.plot(rates, np.maximum(errors, 0.01), **look(method, about["methods"], method in short))
        for method in group if about["source"] == "cifar10" else ():
            if (name := method.removesuffix(RECORDED_SUFFIX)) in TABLE:
                axes.plot(BPPS, TABLE[name]["mse"], **look(method) | HOLLOW | {"label": f"{name}, in the paper"})
        axes.set(title=title, xscale="log", xlabel="Bits a pixel", ylabel=f"Test {ERROR}", xlim=(0.62, 3.6))
        axes.set_xticks(BPPS, [f"{bpp:g}" for bpp in BPPS])
        axes.set_xticks([], minor=True)
        logarithmic_errors(axes)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2, fontsize=7, columnspacing=1)
    return figure


def _curves(curves: Sequence[Row], short: Collection[str], about: Mapping[str, Any], cost: str, title: str) -> Figure:
    """`cost` is the column along the x axis, and `title` its name."""
    figure = Figure(figsize=(WIDTH, 3.3))
    methods = list(dict.fromkeys(row["method"] for row in curves))
    for axes, bpp in zip(figure.subplots(1, 3), BPPS, strict=True):
        for method in methods:
            points = [
                row for row in curves if row["method"] == method and float(row["bpp"]) == bpp and float(row[cost])
            ]
            spent, errors = ([float(point[name]) for point in points] for name in (cost, "validation_mse"))
            axes.plot(
                spent, np.maximum(errors, 0.01), markevery=[-1], **look(method, about["methods"], method in short)
            )
        if about["source"] == "cifar10":
            mark_published(axes, methods, bpp)
        axes.set(title=f"{bpp:g} bits a pixel", xscale="log", xlabel=title)
        logarithmic_errors(axes)
    figure.axes[0].set_ylabel(f"Validation {ERROR}")
    legend_below(figure, 3)
    return figure


def _strip(pictures: Sequence[np.ndarray]) -> np.ndarray:
    """Side by side, with a white column between them."""
    return np.hstack([np.pad(picture, ((0, 0), (0, 1), (0, 0)), constant_values=255) for picture in pictures])[:, :-1]


def _show_rows(figure: Figure, rows: Mapping[str, Sequence[np.ndarray]], titles: Sequence[str]) -> Figure:
    grid = figure.subplots(len(rows), len(titles), squeeze=False)
    for line, (name, strips) in zip(grid, rows.items(), strict=True):
        for axes, strip in zip(line, strips, strict=True):
            axes.imshow(strip, interpolation="nearest")
            axes.set(xticks=[], yticks=[], frame_on=False)
        line[0].set_ylabel(name, rotation=0, ha="right", va="center")
    for axes, title in zip(grid[0], titles, strict=True):
        axes.set_title(title)
    return figure


def _samples(samples: dict[str, np.ndarray], short: Collection[str]) -> Figure:
    rows = {"original": [_strip(list(samples.pop("originals")))] * len(BPPS)}
    for method in dict.fromkeys(name.partition("@")[0] for name in samples):
        rows[label(method, method in short)] = [_strip(list(samples[f"{method}@{bpp}"])) for bpp in BPPS]
    return _show_rows(Figure(figsize=(WIDTH, 0.5 + 0.55 * len(rows))), rows, [f"{bpp:g} bits a pixel" for bpp in BPPS])


def _filters(filters: Mapping[str, np.ndarray], short: Collection[str]) -> Figure:
    rows = {}
    for method, weights in filters.items():
        ranked = weights[np.argsort(-np.linalg.norm(weights, axis=1))]
        contrast = ranked / np.maximum(np.abs(ranked).max(1, keepdims=True), 1)
        rows[label(method, method in short)] = [
            _strip(list((127.5 + 127 * contrast).astype(np.uint8).reshape(-1, 4, 4, 3)))
        ]
    return _show_rows(Figure(figsize=(WIDTH, 0.6 + 0.32 * len(rows))), rows, ["Learned filters"])
