"""The stage that turns the runs' curves into tables, verdicts and the numbers behind the figures."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from annealab.files import Row, write_csv, write_json
from annealab.reporting.verdicts import interval, save_verdicts
from annealab.store.job import Job
from annealab.studies.schedules import published
from annealab.studies.schedules.architecture import Problem
from annealab.studies.schedules.claims import judge
from annealab.studies.schedules.curves import TUNED
from annealab.studies.schedules.results import Measure, Results, Run
from annealab.studies.schedules.settings import Experiment
from annealab.studies.schedules.tables import save_tables

_AUC_POINTS, _RATE_POINTS = 80, 200
_EARLY_EPOCH = 3


def summarise(
    job: Job,
    judged_optimiser: str,
    schedules: Sequence[str],
    experiments: Sequence[Row],
    problems: Sequence[Sequence[Any]],
    jobs: Sequence[tuple[str, str]],
) -> None:
    """`jobs` has the data set and the optimiser of each file of curves."""
    files = defaultdict(list)
    for (data, optimiser), file in zip(
        jobs, [*job.inputs["base"], *job.inputs["curves"], *job.inputs["own"]], strict=True
    ):
        files[data].append((optimiser, file))
    studies = [
        Results.read(Experiment.parse(each), Problem(*problem), judged_optimiser, schedules, files[each["data"]])
        for each, problem in zip(experiments, problems, strict=True)
    ]
    write_csv(job.out / "schedules.csv", [_row(results, run) for results in studies for run in results.runs])
    save_tables(job.out, studies)
    save_verdicts(job.out, judge(studies))
    write_csv(job.out / "means.csv", [row for results in studies for row in _means(results)])
    write_json(job.out / "panels.json", [_panel(results) for results in studies])


def _row(results: Results, run: Run) -> Row:
    return {
        "dataset": results.experiment.data,
        "parameters": run.network.parameters,
        "schedule": run.schedule,
        "seed": run.seed,
        "epochs": run.epochs(Measure.REACH),
        "reached": run.epochs(Measure.REACH) is not None,
        "optimiser": run.optimiser,
        "widths": run.network.name,
        "diverged": run.curve.diverged,
        "first_rate": float(run.curve.rate[0]),
        "target_auc": None if math.isnan(run.target) else run.target,
        "last_auc": None if run.curve.diverged else float(run.curve.auc[-1]),
        "stays_from": run.epochs(Measure.STAY),
    }


def _means(results: Results) -> Iterator[Row]:
    """What `check` compares. The control is left out, since rounding can tip its choice of rate."""
    for each in results.by_optimiser():
        for schedule in (name for name in results.schedules if name != TUNED):
            runs = each.of(schedule)
            yield {
                "dataset": results.experiment.data,
                "optimiser": each.optimiser,
                "schedule": schedule,
                "runs": len(runs),
                "share_reached": fmean(run.epochs(Measure.REACH) is not None for run in runs),
                "early_auc": fmean(run.curve.auc_or_chance()[:_EARLY_EPOCH].mean() for run in runs),
                "mean_auc": fmean(run.curve.auc_or_chance().mean() for run in runs),
                "mean_rate": fmean(np.nan_to_num(run.curve.rate).mean() for run in runs),
            }


def _panel(results: Results) -> dict[str, Any]:
    """All that the figures show of one data set."""
    epochs = results.experiment.epochs
    auc_at = np.unique(np.geomspace(1, epochs, _AUC_POINTS).round().astype(int))
    rate_at = np.unique(np.linspace(1, epochs, _RATE_POINTS).round().astype(int))

    def series(schedule: str) -> dict[str, Any]:
        runs = results.of(schedule)
        by_seed = [
            np.mean([run.curve.auc_or_chance()[auc_at - 1] for run in runs if run.seed == seed], 0)
            for seed in results.experiment.seeds
        ]
        mean, low, high = np.clip([interval(values.tolist()) for values in np.transpose(by_seed)], 0, 1).round(6).T
        paper = results.published_epochs.get(schedule)
        return {
            "auc": mean.tolist(),
            "auc_low": low.tolist(),
            "auc_high": high.tolist(),
            "rate": [float(f"{rate:.4g}") for rate in np.nan_to_num(runs[0].curve.rate[rate_at - 1])],
            "epochs": {measure: [run.epochs(measure) for run in runs] for measure in Measure},
            "published_share": paper and paper / published.EPOCHS[results.experiment.data],
        }

    return {
        "title": f"{results.label}, {results.experiment.split.train:,} training samples",
        "scope": results.scope,
        "optimiser": results.optimiser,
        "epochs": epochs,
        "seeds": len(results.experiment.seeds),
        "auc_at": auc_at.tolist(),
        "rate_at": rate_at.tolist(),
        "schedules": {schedule: series(schedule) for schedule in results.schedules},
    }
