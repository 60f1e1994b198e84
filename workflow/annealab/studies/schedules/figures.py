"""The study's figures, each with a panel for the table and one for the images."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from annealab.files import read_json
from annealab.reporting import figures as style
from annealab.studies.schedules.curves import TUNED

Panel = Mapping[str, Any]  # see `summarise._panel`

COLOURS = {
    "constant": style.BLACK,
    "linear": style.BLUE,
    "exponential": style.SKY,
    "cosine": style.VERMILION,
    "plateau": style.GREEN,
    TUNED: style.PURPLE,
}
_OWN_COLOURS = style.ORANGE, style.GREY, style.YELLOW
# Broken lines for those that can lie on the constant rate's: plateau, the control, and the user's own.
_LINES: dict[str, dict[str, Any]] = {
    "constant": {"linewidth": 2},
    "plateau": {"linestyle": (0, (2, 2))},
    TUNED: {"linestyle": (1, (1, 3)), "dash_capstyle": "round"},
}
_NEVER = 6  # where runs that never got there are drawn, as a share of the run's length
_SEEDS_FOR_BANDS = 5  # with fewer, the intervals fill the panel


def draw(files: Mapping[str, Path], figures: Path) -> None:
    panels = read_json(files["panels.json"])
    measures = next(iter(panels[0]["schedules"].values()))["epochs"]
    plots: dict[str, tuple[list[Callable[[Axes, Panel], None]], str]] = {
        "rates": ([_rates], "The schedules, as the largest network's first seed followed them."),
        "auc": (
            [_auc],
            "Test ROC AUC by epoch, averaged over networks and seeds, as in the paper's Figure 2. Bands are "
            f"95% intervals over seeds, given {_SEEDS_FOR_BANDS} or more. A diverged run counts as 0.5. "
            "The first epochs, and the control's last, may be off the axis.",
        ),
        "epochs": (
            [partial(_epochs, measure) for measure in measures],
            "When each run first reached its network's target, and from when it stayed above it, as a share of the "
            "epochs trained, beside the means in the paper's Table 2.",
        ),
    }
    for name, (rows, caption) in plots.items():
        figure = Figure(figsize=(style.WIDTH, 0.8 + 2.2 * len(rows)))
        for row, plot in zip(figure.subplots(len(rows), len(panels), squeeze=False), rows, strict=True):
            for axes, panel in zip(row, panels, strict=True):
                axes.set_title(panel["title"])
                plot(axes, panel)
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
        notes = [f"Optimiser: {panels[0]['optimiser']}.", *(panel["scope"] for panel in panels)]
        style.save_figure(figure, figures, f"schedules-{name}", " ".join([caption, *notes]))


def _colours(panel: Panel) -> dict[str, str]:
    own = (name for name in panel["schedules"] if name not in COLOURS)
    return COLOURS | dict(zip(own, style.generate_colours(_OWN_COLOURS), strict=False))


def _line(panel: Panel, schedule: str) -> dict[str, Any]:
    line = _LINES.get(schedule, {}) if schedule in COLOURS else {"linestyle": "-."}
    return {"color": _colours(panel)[schedule], "label": schedule, **line}


def _rates(axes: Axes, panel: Panel) -> None:
    for schedule, series in panel["schedules"].items():
        if schedule != TUNED:  # its rate can be far off the others' scale
            axes.plot(panel["rate_at"], series["rate"], **_line(panel, schedule))
    axes.set(xlabel="Epoch", ylabel="Learning rate")


def _auc(axes: Axes, panel: Panel) -> None:
    # The schedules part near the top, so the axis shows a few times the best curve's distance from 1.
    best = max(max(series["auc"]) for series in panel["schedules"].values())
    gap = max(1 - best, 1e-3)
    lowest_end = min(series["auc"][-1] for name, series in panel["schedules"].items() if name != TUNED)
    bottom = max(min(best - 1.5 * gap, lowest_end - gap / 2), 0)
    for schedule, series in panel["schedules"].items():
        axes.plot(panel["auc_at"], series["auc"], **_line(panel, schedule))
        if panel["seeds"] >= _SEEDS_FOR_BANDS:
            bounds, shown = (series["auc_low"], series["auc_high"]), [auc >= bottom for auc in series["auc"]]
            axes.fill_between(panel["auc_at"], *bounds, shown, color=_colours(panel)[schedule], alpha=0.07, linewidth=0)
    axes.set(xlabel="Epoch", ylabel="Test ROC AUC", xscale="log", ylim=(bottom, min(best + gap / 2, 1)))
    axes.xaxis.set_major_formatter("{x:,g}")


def _epochs(measure: str, axes: Axes, panel: Panel) -> None:
    for row, (schedule, series) in enumerate(panel["schedules"].items()):
        shares = [count / panel["epochs"] if count else _NEVER for count in series["epochs"][measure]]
        heights = row + np.linspace(-0.3, 0.3, len(shares))
        label = "one of our runs" if schedule == "constant" else None
        axes.plot(shares, heights, ".", color=_colours(panel)[schedule], alpha=0.6, label=label)
        if series["published_share"]:
            label = "the paper's mean" if schedule == "constant" else None
            marker: dict[str, Any] = {"color": style.GREY, "fillstyle": "none", "markersize": 7}
            axes.plot(series["published_share"], row, "D", label=label, **marker)
    ticks = [share for share in (0.001, 0.01, 0.1, 1) if share * panel["epochs"] >= 1]
    axes.set(xlabel=f"Epochs {measure}, out of {panel['epochs']:,}", xscale="log")
    axes.set_xticks([*ticks, _NEVER], [*(f"{share:.1%}".replace(".0", "") for share in ticks), "never"])
    axes.set_yticks(range(len(panel["schedules"])), panel["schedules"])
    axes.minorticks_off()
    axes.invert_yaxis()
