"""The verdicts. Each rests on ratios of epochs between runs that share a network and a seed, by both measures."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from annealab.reporting.verdicts import YOURS, Interval, Outcome, Verdict, all_of
from annealab.studies.schedules import published
from annealab.studies.schedules.curves import TUNED
from annealab.studies.schedules.results import Measure, Results
from annealab.studies.schedules.settings import is_own_schedule

PUBLISHED, OURS = "published methods", "our variants"
_PAPERS_SCHEDULES = "linear", "cosine", "plateau"


def _any_of(outcomes: Sequence[Outcome]) -> Outcome:
    if Outcome.HOLDS in outcomes:
        return Outcome.HOLDS
    return Outcome.FAILS if set(outcomes) == {Outcome.FAILS} else Outcome.UNDECIDED


class Rule(NamedTuple):
    bounds: tuple[float, float]
    over_measures: Callable[[Sequence[Outcome]], Outcome]
    words: str  # with a place for each bound


ALIKE = Rule((0.8, 1.25), all_of, "lies between {0} and {1}, by both measures. It fails if one is wholly outside")
FASTER = Rule((0, 0.95), _any_of, "is at most {1}, by either measure. It fails if by each measure one is wholly above")


def _too_small(results: Results) -> str:
    """Why these runs cannot speak for the paper's. In a short run the AUC still rises, and any decay must lose."""
    experiment = results.experiment
    if experiment.data == "digits":
        return "not the paper's data"
    if experiment.epochs < published.EPOCHS[experiment.data]:
        return "fewer epochs than the paper's"
    return "" if set(experiment.networks) >= set(published.PARAMETERS[experiment.data]) else "not all its networks"


class Comparison(NamedTuple):
    results: Results | None  # None where that data set was left out
    schedule: str
    rival: str

    def judge(self, measure: Measure, rule: Rule, scope: str) -> tuple[Outcome, str]:
        """The outcome, and the ratio in words."""
        if not (self.results and {self.schedule, self.rival} <= set(self.results.schedules)):
            return Outcome.UNDECIDED, "not run"
        pairs = self.results.pairs(self.schedule, self.rival)
        ratio = self.results.ratio(self.schedule, self.rival, measure)
        outcome = ratio.within(*rule.bounds)
        doubt = "" if scope == YOURS else _too_small(self.results)
        # Two runs that never arrive count as a tie, so many of them cannot be evidence for what a tie would show.
        lost = sum(not (run.epochs(measure) or other.epochs(measure)) for run, other in pairs)
        if 2 * lost > len(pairs) and outcome == Interval(1, 1, 1).within(*rule.bounds):
            doubt = doubt or "in most pairs neither run gets there"
        if len(pairs) < 6:
            doubt = doubt or "fewer than six pairs"
        return (Outcome.UNDECIDED, f"{ratio:.2f}, but {doubt}") if doubt else (outcome, f"{ratio:.2f}")

    @property
    def name(self) -> str:
        return f"{self.schedule} / {self.rival} on {self.results.label if self.results else 'the other data set'}"


def judge(studies: Sequence[Results]) -> list[Verdict]:
    """The claims that speak of a data set that was run."""
    iris, images = map({results.paper_data: results for results in studies}.get, ("iris", "mnist"))
    verdicts = [
        _verdict(1, "On Iris the schedule makes no difference.", _against_constant(iris), ALIKE, _table_2("iris")),
        _verdict(
            2,
            "On MNIST every schedule helps, and cosine most.",
            _against_constant(images) + [Comparison(images, "cosine", rival) for rival in ("linear", "plateau")],
            FASTER,
            _table_2("mnist"),
        ),
        _verdict(
            2,
            "On MNIST the cosine schedule also beats a constant rate that was tuned on validation data.",
            [Comparison(images, "cosine", TUNED)],
            FASTER,
            "The paper has no such control.",
            OURS,
        ),
        _verdict(
            3,
            "Exponential decay behaves like linear.",
            [Comparison(results, "exponential", "linear") for results in (iris, images)],
            ALIKE,
            "Stated without numbers.",
        ),
        *(verdict for results in studies for verdict in _on_own_files(results)),
    ]
    return list(filter(None, verdicts))


def _against_constant(results: Results | None, schedules: Sequence[str] = _PAPERS_SCHEDULES) -> list[Comparison]:
    return [Comparison(results, name, "constant") for name in schedules]


def _on_own_files(results: Results) -> Iterator[Verdict | None]:
    """These speak only of the runs as they were set up."""
    where, silent = f"In {results.experiment.epochs:,} epochs on {results.label},", "The paper does not say."
    if not results.paper_data:
        rivals = [name for name in results.schedules if name not in ("constant", TUNED)] or [TUNED]
        claim = f"{where} the schedule makes no difference."
        yield _verdict(1, claim, _against_constant(results, rivals), ALIKE, silent, YOURS)
    for name in filter(is_own_schedule, results.schedules):
        claim = f"{where} {name} is quicker than the constant rate."
        yield _verdict(2, claim, _against_constant(results, [name]), FASTER, silent, YOURS)


def _verdict(
    number: int, claim: str, comparisons: Sequence[Comparison], rule: Rule, theirs: str, scope: str = PUBLISHED
) -> Verdict | None:
    if not (studies := [comparison.results for comparison in comparisons if comparison.results]):
        return None
    cases = {measure: [each.judge(measure, rule, scope) for each in comparisons] for measure in Measure}
    evidence = [
        {"Case": comparison.name, "Epochs": str(measure), "Ratio": ratio, "Outcome": str(outcome)}
        for measure in Measure
        for comparison, (outcome, ratio) in zip(comparisons, cases[measure], strict=True)
    ]
    scopes = dict.fromkeys(results.scope for results in studies)
    condition = rule.words.format(*rule.bounds)
    return Verdict(
        study="schedules",
        number=number,
        scope=scope,
        claim=claim,
        verdict=rule.over_measures([all_of([outcome for outcome, _ in each]) for each in cases.values()]),
        published=theirs,
        ours=f"Ratios of epochs: {'; '.join('{Case}, {Epochs}: {Ratio}'.format_map(row) for row in evidence)}.",
        rule=f"It holds if each 95% interval of the geometric mean ratio, over pairs of runs, {condition}.",
        rests_on=f"{' '.join(scopes)} Optimiser: {studies[0].optimiser}.",
        evidence=evidence,
    )


def _table_2(data: str) -> str:
    return f"Mean epochs: {', '.join(f'{name} {count:,}' for name, count in published.MEAN_EPOCHS[data].items())}."
