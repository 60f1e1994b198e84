"""The numbers of the target `claims`: the long runs, and the verdicts on them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from annealab import modelfile
from annealab.bpp import BENEATH
from annealab.files import Row, read_json, write_csv, write_json
from annealab.machines.history import History
from annealab.machines.patches import POSITIONS
from annealab.reporting.tables import save_table
from annealab.reporting.verdicts import save_verdicts
from annealab.store.job import Job
from annealab.studies.compression.results.judgement import judge
from annealab.studies.compression.results.methods import clock_unit, label, settings_rows
from annealab.studies.compression.results.progress import Progress, Runs, Seeds
from annealab.studies.compression.results.ratios import last_gain, mean_time
from annealab.studies.compression.results.rivals import CAPTION, MATCHED_CAPTION, rival_rows
from annealab.studies.compression.results.statements import UNTESTED, case_name
from annealab.studies.compression.runs import SHARED, SHARED_METHOD, SHORT, WHOLE, Run


def _clocked(histories: Mapping[Run, History], recorded: Sequence[Run]) -> dict[Run, History]:
    """A recording's seconds are another computer's. Here it gets the pace of the method's short run."""
    paces = {run[:2]: each.seconds[-1] / each.iterations[-1] for run, each in histories.items() if run.share == SHORT}
    paced = {run: histories[run]._replace(seconds=paces[run[:2]] * histories[run].iterations) for run in recorded}
    return {**histories, **paced}


def gather(histories: Mapping[Run, History], errors: Mapping[Run, Sequence[float]]) -> Runs:
    """A schedule's rungs become one progress."""
    runs: dict[tuple[str, float, str], dict[int, Progress]] = defaultdict(dict)
    for run in histories:
        if run.share == run.kind:
            progress = Progress.of([histories[rung] for rung in run.rungs() if rung in histories], errors[run])
            runs[run.method, run.bpp, run.share][run.seed] = progress
    return dict(runs)


def summarise(job: Job, runs: Sequence[Row], verdicts: Sequence[int], about: Mapping[str, Any]) -> None:
    """The inputs follow `runs`."""
    rows = {Run(*(row[name] for name in Run._fields)): row for row in runs}
    scores = dict(zip(rows, read_json(job.inputs["scores"]), strict=True))
    read = (History.from_arrays(modelfile.read(path)[1]) for path in job.inputs["histories"])
    histories = _clocked(dict(zip(rows, read, strict=True)), [run for run in rows if rows[run]["recorded"]])
    progress = gather(histories, {run: score["errors"] for run, score in scores.items()})
    own = {(SHARED_METHOD, bpp, SHARED): progress.get((SHARED_METHOD, bpp, WHOLE), {}) for bpp in BENEATH}
    contested = {**progress, **own} if any(run.share == SHARED for run in rows) else progress

    recorded = list(dict.fromkeys(run.method for run in rows if rows[run]["recorded"]))
    basis = _basis(about, len({run.seed for run in rows}), recorded)
    findings = judge(contested, verdicts, decisive=about["source"] == "cifar10")
    save_verdicts(job.out, [finding.verdict(basis) for finding in findings])
    write_csv(job.out / "ratios.csv", [row for finding in findings for row in finding.numbers()])
    write_csv(job.out / "claims.csv", [_result(run, histories[run], scores[run], rows[run]) for run in rows])
    write_csv(job.out / "curves.csv", _curves(contested))
    write_json(job.out / "about.json", {**about, "basis": basis, "untested": UNTESTED})

    if guests := about["guests"]:
        matched = about.get("matched", {})
        caption = " ".join([CAPTION, MATCHED_CAPTION, basis] if matched else [CAPTION, basis])
        save_table(job.out, "claims-yours", caption, list(rival_rows(contested, guests, about["evaluations"], matched)))
    table = [_row(*key, seeds, clock_unit(about)) for key, seeds in progress.items()]
    save_table(job.out, "claims-runs", f"The runs behind the verdicts. {basis}", table)
    if about["methods"]:
        caption = "The settings of the long runs, at 3 / 1.5 / 0.75 bits a pixel. The paper gives none."
        save_table(job.out, "claims-settings", caption, settings_rows(about["methods"]))


def _result(run: Run, history: History, score: Row, row: Row) -> Row:
    return run._asdict() | {
        "iterations": int(history.iterations[-1]),
        "seconds": float(history.seconds[-1]),
        "validation_mse": float(history.validation_mse.min(0).mean()),
        "test_mse": fmean(score["errors"]),
        "model": score["model"],
        "exact": row["exact"],
        "recorded": row["recorded"],
    }


def _curves(runs: Runs) -> list[Row]:
    return [
        Run(method, bpp, seed, share)._asdict() | {"iteration": int(count), "seconds": time, "validation_mse": error}
        for (method, bpp, share), seeds in runs.items()
        for seed, run in seeds.items()
        for count, time, error in zip(
            run.iterations, run.seconds.tolist(), run.validation.mean(1).tolist(), strict=True
        )
    ]


def _row(method: str, bpp: float, share: str, seeds: Seeds, unit: str) -> dict[str, str]:
    return {
        "Method": label(method, short=share == SHORT),
        "Case": case_name(bpp, share),
        "Iterations": f"{next(iter(seeds.values())).iterations[-1]:,}",
        unit.capitalize(): f"{mean_time(seeds):,.1f}",
        "Test MSE of each seed": ", ".join(f"{run.test.mean():.1f}" for run in seeds.values()),
        "Gain of the last doubling (%)": "–" if share == SHORT else f"{100 * (1 - 1 / last_gain(seeds)):.1f}",
    }


def _basis(about: Mapping[str, Any], seeds: int, recorded: Sequence[str]) -> str:
    positions = about["positions"]
    where = f"Patch positions {', '.join(map(str, positions))} (of {POSITIONS})"
    basis = (
        f"{f'All {POSITIONS} patch positions' if len(positions) == POSITIONS else where} of {about['data']}; "
        f"seeds: up to {seeds}; budget: {about['budget']}; time in {clock_unit(about)}."
    )
    if not recorded:
        return basis
    return (
        f"{basis} The lower layers of {' and '.join(recorded)} were recorded {' and '.join(about['recorded'])}. "
        "Their time is an estimate: their iterations, at the pace of a short run here."
    )
