"""Medians with intervals, which stay honest where some runs never reach their target."""

import math
from collections.abc import Iterable, Sequence
from statistics import median

from scipy.stats import binom

from annealab.reporting.verdicts import Interval
from annealab.studies.schedules.curves import Epochs


def median_epochs(counts: Iterable[Epochs]) -> Interval:
    return _median([count or math.inf for count in counts], unknown=0)


def median_ratio(pairs: Sequence[tuple[Epochs, Epochs]]) -> Interval:
    """Of the first count to the second. A pair of which neither got there could have any ratio."""
    ratios = [(a or math.inf) / (b or math.inf) for a, b in pairs if a or b]
    return _median(ratios, unknown=len(pairs) - len(ratios))


def _median(known: Sequence[float], unknown: int) -> Interval:
    """With the order statistics that cover it at least 95% of the time, which takes six values."""
    rank = int(binom.ppf(0.025, len(known) + unknown, 0.5))
    least, most = [0] * (unknown + 1) + sorted(known), sorted(known) + [math.inf] * (unknown + 1)
    return Interval(median(known) if known else math.nan, least[rank], most[-1 - rank])


def spell_epochs(epochs: Interval) -> str:
    return _spell(epochs, ".0f", "never")


def spell_ratio(ratio: Interval) -> str:
    return "unknown" if math.isnan(ratio.mean) else _spell(ratio, ".2f", "never arrives")


def _spell(value: Interval, spec: str, never: str) -> str:
    """Bounds that add nothing are left off."""
    text = never if value.mean == math.inf else f"{value.mean:{spec}}"
    if value.high < math.inf:
        return f"{text} [{value.low:{spec}}, {value.high:{spec}}]"
    return f"{text} [at least {value.low:{spec}}]" if 0 < value.low < math.inf else text
