"""The published methods' tuned settings for each length of run. The best step size depends strongly on the length."""

import math
from collections.abc import Mapping
from typing import Any

from annealab.bpp import BPPS
from annealab.studies.compression.settings import Values

# By method and iterations: the budget whose values in config.yaml were tuned at that length, or changes to `paper`'s.
# The changes are the winners of `snakemake tune --configfile examples/optimisers/config.yaml`.
PRESETS: Mapping[str, Mapping[int, str | Values]] = {
    "adam": {48_000: "laptop", 240_000: "paper"},
    "annealing": {
        10_000: "laptop",
        100_000: {
            "temperature": [0.71, 1, 2],
            "weight_width": [0.25, 0.5, 0.25],
            "bias_width": [0.25, 0.25, 0.5],
            "threshold_width": [100, 100, 72],
        },
        10_000_000: "paper",
    },
    "annealing-cold": {10_000: "laptop", 10_000_000: "paper"},
    "genetic": {
        5_000: "laptop",
        50_000: {"weight_width": [0.5, 1, 0.6], "phi": [0.025, 0.013, 0.12]},
        2_500_000: "paper",
    },
}


def select_preset(method: str, iterations: Any, methods_by_budget: Mapping[str, Mapping[str, Values]]) -> Values:
    """Return the settings of `method` that were tuned at the length nearest to `iterations`, on a logarithmic scale.

    `iterations` is a config value: one number, or one for each bit rate. The result is empty if it is neither, or if
    the method has no presets. `methods_by_budget` has the default config's `methods` at laptop and at paper.
    """
    try:
        counts = iterations if isinstance(iterations, list) else [iterations] * len(BPPS)
        presets = PRESETS[method]
        lengths = [min(presets, key=lambda length: abs(math.log(float(count) / length))) for count in counts]
        choices = [
            methods_by_budget[preset][method]
            if isinstance(preset := presets[length], str)
            else methods_by_budget["paper"][method] | preset
            for length, _ in zip(lengths, BPPS, strict=True)
        ]
    except KeyError, TypeError, ValueError:
        return {}
    keys = [key for key in choices[0] if key != "iterations"]
    if len(set(lengths)) == 1:
        return {key: choices[0][key] for key in keys}
    return {
        key: [
            values[key][index] if isinstance(values[key], list) else values[key] for index, values in enumerate(choices)
        ]
        for key in keys
        if key != "trainer"
    }
