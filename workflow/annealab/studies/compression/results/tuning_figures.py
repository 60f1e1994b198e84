"""The figure of the target `tune`."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from annealab.bpp import BPPS
from annealab.files import read_csv, read_json
from annealab.reporting.figures import WIDTH, save_figure
from annealab.studies.compression.results.style import look


def draw(files: Mapping[str, Path], figures: Path) -> None:
    effects = [row for row in read_csv(files["effects.csv"]) if row["effect"] and row["runs"] != "readings"]
    names = [f"{row['method']}{' (long)' * (row['runs'] == 'claims')}: {row['setting']}" for row in effects]
    places = {name: place for place, name in enumerate(dict.fromkeys(names))}
    figure = Figure(figsize=(WIDTH, 1 + 0.14 * len(places)))
    panels = dict(zip(BPPS, figure.subplots(1, 3, sharex=True, sharey=True), strict=True))
    for name, row in zip(names, effects, strict=True):
        colour = look(row["method"], (effect["method"] for effect in effects))["color"]
        panels[float(row["bpp"])].barh(places[name], float(row["effect"]), color=colour)
    for bpp, axes in panels.items():
        axes.set(title=f"{bpp:g} bits a pixel", xlabel="Change in MSE (%)", ylim=(len(places), -1))
        axes.set_yticks(range(len(places)), list(places), fontsize=7)
    basis = read_json(files["about.json"])["basis"]
    caption = f"How much each guessed setting matters: the largest effect of one trial's change to it. {basis}"
    save_figure(figure, figures, "tuning-effects", caption)
