"""The study's tables for people."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from annealab.reporting.tables import save_table
from annealab.reporting.verdicts import interval
from annealab.studies.schedules import published
from annealab.studies.schedules.architecture import Architecture
from annealab.studies.schedules.curves import TUNED
from annealab.studies.schedules.medians import median_epochs, median_ratio, spell_epochs, spell_ratio
from annealab.studies.schedules.results import Measure, Results

Cells = dict[str, str]

_RATIOS = (
    "A ratio is a geometric mean over pairs of runs. In means, a run that never gets there counts with its whole "
    "length. Brackets hold 95% intervals."
)


def save_tables(folder: Path, studies: Sequence[Results]) -> None:
    beside = f"with {studies[0].optimiser}, beside the paper's Table 2. {_RATIOS}"
    tables = {
        "networks": (
            "The networks, as in the paper's Table 1, which gives only the parameter counts.",
            [row for results in studies for row in _networks(results)],
        ),
        "epochs": (
            f"Epochs until the test ROC AUC first reaches the network's target, {beside}",
            [_epochs(results, name, Measure.REACH) for results in studies for name in results.schedules],
        ),
        "staying": (
            f"Epochs until the test ROC AUC stays at or above the network's target for good, {beside}",
            [_epochs(results, name, Measure.STAY) for results in studies for name in results.schedules],
        ),
        "sizes": (
            f"By network, with {studies[0].optimiser}: the constant rate's mean epochs, and each schedule's ratio to "
            f"them. {_RATIOS}",
            [
                {"Data": results.label, "Parameters": str(network.parameters)} | _ratios(runs, measure)
                for results in studies
                for measure in Measure
                for network, runs in results.by_network().items()
            ],
        ),
        "optimisers": (
            "By optimiser: the constant rate's mean epochs, and each schedule's ratio to them. Each optimiser has "
            f"targets of its own, so compare within a row. {_RATIOS}",
            [
                {"Data": results.label, "Optimiser": runs.optimiser} | _ratios(runs, measure)
                for results in studies
                for measure in Measure
                for runs in results.by_optimiser()
            ],
        ),
        "targets": (
            "Each network's target, which is the median last AUC of separate runs at the constant rate, and the rate "
            "that the control chose on validation data, from the largest network to the smallest. A saturated target "
            "is an AUC of 1.",
            [_targets(runs) for results in studies for runs in results.by_optimiser()],
        ),
    }
    for name, (caption, rows) in tables.items():
        save_table(folder, f"schedules-{name}", " ".join([caption, *(each.scope for each in studies)]), rows)


def _networks(results: Results) -> Iterator[Cells]:
    data, trained = results.paper_data or "", results.by_network()
    counts = {Architecture.of(data, widths): count for widths, count in published.PARAMETERS.get(data, {}).items()}
    for network in dict.fromkeys([*counts, *trained]):
        yield {
            "Network": f"{'convolutional' if network.convolutional else 'dense'} {network.name}",
            "Parameters, paper": str(counts.get(network, "–")),
            "Parameters, ours": str(network.parameters),
            "Trained here on": results.label if network in trained else "–",
        }


def _epochs(results: Results, schedule: str, measure: Measure) -> Cells:
    runs, length, paper = results.of(schedule), results.experiment.epochs, results.published_epochs.get(schedule)
    mean, diverged = interval([run.spent(measure) for run in runs]), sum(run.curve.diverged for run in runs)
    mean = mean._replace(low=max(mean.low, 1), high=min(mean.high, length)) if len(runs) > 1 else mean
    pairs = [(run.epochs(measure), other.epochs(measure)) for run, other in results.pairs(schedule, "constant")]
    ratios = {
        "Ratio to constant": _ratio(results, schedule, measure),
        "Median ratio to constant": spell_ratio(median_ratio(pairs)),
    }
    return {
        "Data": results.label,
        "Schedule": schedule,
        "Mean, paper": f"{paper} of {published.EPOCHS[results.experiment.data]}" if paper else "–",
        "Mean, ours": f"{mean:.0f} of {length}",
        "Reached": f"{sum(bool(own) for own, _ in pairs)}/{len(runs)}" + (f", {diverged} diverged" if diverged else ""),
        "Median": spell_epochs(median_epochs(own for own, _ in pairs)),
        **(dict.fromkeys(ratios, "–") if schedule == "constant" else ratios),
        "Last AUC": f"{fmean(run.curve.auc_or_chance()[-1] for run in runs):.4f}",
    }


def _ratio(results: Results, schedule: str, measure: Measure) -> str:
    arrivals = any(run.epochs(measure) for run in (*results.of(schedule), *results.of("constant")))
    return f"{results.ratio(schedule, 'constant', measure):.2f}" if arrivals else "unknown"


def _ratios(results: Results, measure: Measure) -> Cells:
    constants = results.of("constant")
    return (
        {"Epochs": measure, "Pairs": str(len(constants))}
        | {name: _ratio(results, name, measure) for name in results.schedules}
        | {"constant": f"{fmean(run.spent(measure) for run in constants):.0f}"}
    )


def _targets(results: Results) -> Cells:
    controls = [runs.of(TUNED)[0] for runs in results.by_network().values()]
    return {
        "Data": results.label,
        "Optimiser": results.optimiser,
        "Target AUC": ", ".join("–" if math.isnan(run.target) else f"{run.target:.4f}" for run in controls),
        "Saturated": f"{sum(run.target == 1 for run in controls)}/{len(controls)}",
        "First rate": f"{results.of('constant')[0].curve.rate[0]:g}",
        "Tuned rates": ", ".join(f"{run.curve.rate[0]:g}" for run in controls),
    }
