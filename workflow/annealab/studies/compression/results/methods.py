"""How each method is named and drawn, everywhere."""

from collections.abc import Collection, Mapping
from typing import Any

from annealab.studies.compression.results.paper import TABLE
from annealab.studies.compression.settings import BASELINE_NAMES, MATCHED_PREFIXES, READING, RECORDED_SUFFIX

CONTROLS = ("adam-reconstruction", "adam-cd3", "adam-pcd", "annealing-cold")
OURS = ("annealing-fast", READING, "search")
LIMITED = "limited by the budget"
METRICS = {  # a title, our format, and the paper's
    "mse": ("MSE", ".1f", ".0f"),
    "psnr": ("PSNR", ".2f", ".1f"),
    "psnr_hvs": ("PSNR-HVS", ".2f", ".1f"),
    "ssim": ("SSIM", ".3f", ".3f"),
}
UNSAID = {"time_limit": None, "stop_at": None, "weigh_bits": False, "persistent": False}


def origin(method: str) -> str:
    if method.endswith(RECORDED_SUFFIX):
        return "recorded"
    if method.startswith(MATCHED_PREFIXES):
        return "matched"
    kinds = {"published": TABLE, "ours": OURS, "control": CONTROLS, "baseline": BASELINE_NAMES}
    return next((kind for kind, names in kinds.items() if method in names), "yours")


def label(method: str, short: bool = False) -> str:
    notes = [origin(method)] * (origin(method) in ("ours", "control", "yours")) + ["short run"] * short
    return f"{method} ({', '.join(notes)})" if notes else method


def figure_names(methods: Collection[str]) -> list[str]:
    """The figures that a table of these methods has."""
    trained = [method for method in methods if origin(method) != "baseline" and method != "search"]
    wanted = {
        "quality": True,
        "time": trained,
        "recorded": any(origin(method) == "recorded" for method in methods),
        "samples": any(origin(method) != "control" for method in methods),
        "filters": any(origin(method) != "control" for method in trained),
    }
    return [name for name, is_wanted in wanted.items() if is_wanted]


def recorded_caveat(about: Mapping[str, Any]) -> str:
    """For the table's captions. It is empty unless some rows are recorded."""
    if not (names := [method for method in about["methods"] if origin(method) == "recorded"]):
        return ""
    return (
        f" The lower layers of {' and '.join(names)} were not trained here: they were recorded at the paper budget, "
        f"{' and '.join(about['recorded'])}. At 0.75 bits the upper layer on each is a short local run."
    )


def clock_unit(about: Mapping[str, Any]) -> str:
    return "GPU seconds" if about["device"] == "cuda" else "core seconds"


def settings_rows(methods: Mapping[str, list[Mapping[str, Any]]]) -> list[dict[str, str]]:
    """A table of the settings that ran, with one value or one for each rate."""
    rows = []
    for method, by_bpp in methods.items():
        cells = []
        for key in by_bpp[0]:
            texts = [f"{v[key]:,g}" if isinstance(v[key], float) else str(v[key]).lower() for v in by_bpp]
            if any(values[key] != UNSAID.get(key, method) for values in by_bpp):
                cells.append(f"{key} {texts[0] if len(set(texts)) == 1 else ' / '.join(texts)}")
        rows.append({"Method": label(method), "Settings": "; ".join(cells)})
    return rows
