"""What the paper says, statement by statement, and the ratios that test each."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from statistics import fmean
from typing import NamedTuple

from annealab.bpp import BENEATH, BPPS
from annealab.machines.patches import POSITIONS
from annealab.studies.compression.results.paper import published, published_cells
from annealab.studies.compression.results.progress import Runs, Seeds
from annealab.studies.compression.results.ratios import Entrant, Ratio, contest, last_gain, mean_ratio, mean_time
from annealab.studies.compression.runs import SHARED, SHORT, WHOLE
from annealab.studies.compression.settings import READING

MARGIN = 0.05  # errors closer than this are "about equal"
LEVELLED_OFF = 1.01  # the most that a doubling of time may gain, in a run that has
BELOW_ONE, ABOVE_ONE = (0, 1 - 1e-9), (1 + 1e-9, math.inf)
FAST = "annealing-fast"

OWN = [(bpp, WHOLE) for bpp in BPPS]
UPPER = [(bpp, share) for bpp in BENEATH for share in (WHOLE, SHARED)]
EVERY = list(dict.fromkeys(OWN + UPPER))

Evidence = Iterator[tuple[str, Ratio]]  # each with the name of its case


def case_name(bpp: float, share: str) -> str:
    return f"{bpp:g} bits" + ", shared lower layer" * (share == SHARED)


def _has_papers_length(seeds: Seeds, bpp: float) -> bool:
    """The paper counts no iterations. But annealing that has reached the paper's error has had the paper's time."""
    whole = all(len(run.test) * (2 if bpp in BENEATH else 1) == POSITIONS for run in seeds.values())
    return whole and fmean(run.test.mean() for run in seeds.values()) <= published("annealing", "mse", bpp)


def _annealed(seeds: Seeds, bpp: float) -> Entrant:
    return Entrant(seeds, open_ended=not _has_papers_length(seeds, bpp))


def _papers_time_ratio(bpp: float) -> float:
    return published("annealing", "hours", bpp) / published("adam", "hours", bpp)


def in_the_end(method: str, rival: str, cases: list[tuple[float, str]], runs: Runs) -> Evidence:
    for case in cases:
        sides = (Entrant(runs[name, *case], open_ended=True) for name in (method, rival))
        yield case_name(*case), contest(*sides)


def against_adam(annealing: str, time_ratio: Callable[[float], float], runs: Runs) -> Evidence:
    for bpp, share in EVERY:
        annealed = _annealed(runs[annealing, bpp, share], bpp)
        adam = Entrant(runs["adam", bpp, share], mean_time(annealed.seeds) / time_ratio(bpp), annealed.open_ended)
        yield case_name(bpp, share), contest(annealed, adam)


def slowness(annealing: str, runs: Runs) -> Evidence:
    """A run that is cut short settles too soon."""
    for case in OWN:
        annealed, adam = runs[annealing, *case], runs["adam", *case]
        ratio = mean_ratio(lambda slow, fast: slow.time_to_settle(MARGIN) / fast.time_to_settle(MARGIN), annealed, adam)
        fall, rise = last_gain(adam) <= LEVELLED_OFF, 1 if _has_papers_length(annealed, case[0]) else math.inf
        yield case_name(*case), ratio._replace(fall=float(fall), rise=rise)


def in_tenfold_time(genetic: str, cases: list[tuple[float, str]], runs: Runs) -> Evidence:
    for bpp, share in cases:
        annealed = _annealed(runs["annealing", bpp, share], bpp)
        bred = Entrant(runs[genetic, bpp, share], 10 * mean_time(annealed.seeds), annealed.open_ended)
        yield case_name(bpp, share), contest(bred, annealed)


def last_tenfold(method: str, runs: Runs) -> Evidence:
    for case in OWN:
        yield case_name(*case), mean_ratio(lambda run: run.since(1 / 10), runs[method, *case])


def levelling_off(runs: Runs) -> Evidence:
    """An Adam that is still improving may yet level off."""
    for case in OWN:
        adam = runs["adam", *case]
        ratio = mean_ratio(lambda one, other: one.since(1 / 10) / other.since(1 / 10), adam, runs["annealing", *case])
        yield case_name(*case), ratio._replace(rise=1 if last_gain(adam) <= LEVELLED_OFF else math.inf)


def in_a_hurry(runs: Runs) -> Evidence:
    for rival in ("annealing", "genetic"):
        for bpp in BPPS:
            adam = runs["adam", bpp, SHORT]
            ratio = contest(Entrant(adam), Entrant(runs[rival, bpp, SHORT], mean_time(adam)))
            yield f"{case_name(bpp, SHORT)}, against {rival}", ratio


def control(name: str, runs: Runs) -> Evidence:
    for bpp in BPPS:
        yield case_name(bpp, SHORT), contest(Entrant(runs[name, bpp, SHORT]), Entrant(runs["adam", bpp, SHORT]))


class Statement(NamedTuple):
    number: int  # of the claim that it is part of
    text: str
    published: str  # the paper's evidence
    measure: str  # what the ratios are
    bounds: tuple[float, float]  # within which they bear it out
    evidence: Callable[[Runs], Evidence]


def _cells(quantity: str, *methods: str) -> str:
    cells = "; ".join(f"{name} {published_cells(name, quantity)}" for name in methods)
    return f"{'MSE' if quantity == 'mse' else 'Hours, chosen by eye,'} at 3 / 1.5 / 0.75 bits: {cells}."


AT_PAPERS_RATIO, IN_THE_END = "Given 3 to 6 times Adam's time, as in the paper,", "In the end,"
NO_FIGURES = "Stated, with no figures."
UPPER_CELLS = "MSE at 0.75 bits: genetic 798, adam 917."


def _beats_adam(annealing: str, subject: str) -> list[Statement]:
    cases = {
        AT_PAPERS_RATIO: partial(against_adam, annealing, _papers_time_ratio),
        "Given equal time,": partial(against_adam, annealing, lambda _: 1),
        IN_THE_END: partial(in_the_end, annealing, "adam", EVERY),
    }
    paper, measure = _cells("mse", "annealing", "adam"), f"MSE of {annealing} over adam's"
    return [
        Statement(1, f"{when} {subject} beats Adam.", paper, measure, BELOW_ONE, test) for when, test in cases.items()
    ]


def _is_slower(annealing: str, subject: str) -> Statement:
    return Statement(
        2,
        f"{subject} takes about three times as long as Adam.",
        _cells("hours", "annealing", "adam"),
        f"Time of {annealing} to come within 5% of its least error, over adam's",
        (1.5, 6),
        partial(slowness, annealing),
    )


def _on_the_upper_layer(genetic: str, subject: str, cases: list[tuple[float, str]]) -> list[Statement]:
    return [
        Statement(
            3,
            f"On a Bernoulli-Bernoulli layer, {subject} beats Adam.",
            UPPER_CELLS,
            f"MSE of {genetic} over adam's",
            BELOW_ONE,
            partial(in_the_end, genetic, "adam", cases),
        ),
        Statement(
            4,
            f"On that layer, given ten times as long, {subject} about equals annealing.",
            NO_FIGURES,
            f"MSE of {genetic} over annealing's",
            (0, 1 + MARGIN),
            partial(in_tenfold_time, genetic, cases),
        ),
    ]


def _keeps_improving(method: str, subject: str) -> Statement:
    measure = f"MSE of {method} over its own in a tenth of the time"
    return Statement(
        5, f"{subject} keeps improving with time.", NO_FIGURES, measure, BELOW_ONE, partial(last_tenfold, method)
    )


PUBLISHED = [
    Statement(
        1,
        "Annealing beats the genetic algorithm.",
        _cells("mse", "annealing", "genetic"),
        "MSE of annealing over genetic's",
        BELOW_ONE,
        partial(in_the_end, "annealing", "genetic", EVERY),
    ),
    *_beats_adam("annealing", "annealing"),
    _is_slower("annealing", "Annealing"),
    *_on_the_upper_layer("genetic", "the genetic algorithm with hard units", UPPER),
    _keeps_improving("annealing", "Annealing"),
    _keeps_improving("genetic", "The genetic algorithm"),
    Statement(
        5,
        "The gradient method levels off.",
        NO_FIGURES,
        "The factor on adam's MSE from its last tenfold of time, over annealing's",
        ABOVE_ONE,
        levelling_off,
    ),
    Statement(
        6,
        "The gradient method is best for quick training.",
        NO_FIGURES,
        "MSE of adam's short run over a rival's in the same time",
        BELOW_ONE,
        in_a_hurry,
    ),
    Statement(
        7,
        "Persistent CD does not suit this task.",
        NO_FIGURES,
        "MSE of adam-pcd over adam's, in the short runs",
        ABOVE_ONE,
        partial(control, "adam-pcd"),
    ),
    Statement(
        8,
        "CD-k is not worth its cost here.",
        NO_FIGURES,
        "MSE of adam-cd3 over adam's, in the short runs",
        (1 - MARGIN, math.inf),
        partial(control, "adam-cd3"),
    ),
]
VARIANTS = [*_beats_adam(FAST, FAST), _is_slower(FAST, FAST), _keeps_improving(FAST, FAST)]
OTHER_READING = _on_the_upper_layer(
    READING, "the genetic algorithm with soft units", [(bpp, SHARED) for bpp in BENEATH]
)
UNTESTED = "Untested: the remarks that FTML is less stable than Adam, and that smaller patches give a worse quality."
