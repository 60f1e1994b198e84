"""The look of every figure, and the stage that draws a part's figures."""

import colorsys
import itertools
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.image import imread

from annealab.reporting.captions import add_caption
from annealab.store.job import Job

WIDTH = 7.2  # inches: a page's two columns

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, YELLOW = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442",
)  # fmt: skip
BLACK, GREY = "#000000", "#888888"

STYLE = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 170,
    "pdf.fonttype": 42,
}


def generate_colours(preferred: Sequence[str]) -> Iterator[str]:
    """Yield the `preferred` colours, and then others without end, whose hues are a golden angle apart."""
    yield from preferred
    for index in itertools.count():
        yield to_hex(colorsys.hls_to_rgb((0.8 + 0.381966 * index) % 1, (0.3, 0.65)[index % 2], 0.8))


def save_figure(figure: Figure, folder: Path, name: str, caption: str) -> None:
    """Write <name>.png and <name>.pdf, free of dates. `name` starts with its part."""
    add_caption(folder, name, caption)
    figure.savefig(folder / f"{name}.png", metadata={"Software": None})
    figure.set_layout_engine("none")  # the layout is found once
    figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})


def have_equal_pixels(path: Path, other_path: Path) -> bool:
    """Return whether both PNG files can be read, and hold the same image."""
    try:
        return np.array_equal(imread(path), imread(other_path))
    except OSError, SyntaxError:
        return False


def draw_part(drawing: str, files: Iterable[Path], figures: Path) -> None:
    with mpl.rc_context(STYLE):  # type: ignore[arg-type]
        import_module(drawing).draw({path.name: path for path in files}, figures)


def plot(job: Job, drawing: str) -> None:
    draw_part(drawing, job.inputs["numbers"], job.out)
