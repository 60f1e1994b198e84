"""The numbers of the target `tune`: every trial, the winners, and how much each setting matters."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from annealab.bpp import BPPS
from annealab.files import Row, read_csv, write_csv, write_json
from annealab.reporting.tables import save_table
from annealab.store.job import Job
from annealab.studies.compression.settings import READINGS_BPP

BOOKKEEPING = ("bpp", "trial", "changed", "validation_mse", "halfway_mse")
UNTUNED = "–"


def effects(trials: Sequence[Row], setting: str) -> Iterator[float]:
    """For each trial that changed `setting`: how far it moved the error from the best until then, in percent."""
    for count, trial in enumerate(trials):
        if trial["changed"] == setting:
            best = _error(min(trials[:count], key=_error))
            yield 100 * abs(_error(trial) - best) / best if best else 0


def _error(trial: Row) -> float:
    return float(trial["validation_mse"])


def _settings(trial: Row) -> list[str]:
    return [column for column in trial if column not in BOOKKEEPING]


def summarise(job: Job, searches: Sequence[tuple[str, str, int]], about: Mapping[str, Any]) -> None:
    """A search is the runs that it is for, a method or a reading, and the iterations of a reading."""
    everything, settings, rows, readings = [], [], [], []
    for (scope, method, iterations), path in zip(searches, job.inputs["trials"], strict=True):
        trials = read_csv(path)
        everything += [{"runs": scope, "method": method} | trial for trial in trials]
        by_bpp = [[trial for trial in trials if float(trial["bpp"]) == bpp] for bpp in BPPS]
        winners = [min(group, key=_error, default={}) for group in by_bpp]
        if scope == "readings":
            readings.append(_reading(method, iterations, winners[BPPS.index(READINGS_BPP)]))
        for setting in _settings(trials[0]):
            largest = [max(effects(group, setting), default=None) for group in by_bpp]
            key = {"runs": scope, "method": method, "setting": setting}
            settings += [key | {"bpp": bpp, "effect": effect} for bpp, effect in zip(BPPS, largest, strict=True)]
            rows.append(
                {column.capitalize(): value for column, value in key.items()}
                | {
                    "Winner": " / ".join(winner.get(setting) or UNTUNED for winner in winners),
                    "Largest effect (%)": " / ".join(UNTUNED if e is None else f"{e:.1f}" for e in largest),
                    "Best MSE": " / ".join(f"{_error(winner):.0f}" if winner else UNTUNED for winner in winners),
                    "Trials": " / ".join(str(len(group)) for group in by_bpp),
                }
            )
    basis = (
        f"On validation images of {about['data']}, at patch positions {', '.join(map(str, about['positions']))}, "
        "with a seed that no judged run has."
    )
    lengths = f"A trial is as long as a run of the table, or {about['share']:g} times a run for the claims."
    write_csv(job.out / "trials.csv", everything)
    write_csv(job.out / "effects.csv", settings)
    write_json(job.out / "about.json", {"basis": f"{basis} {lengths}"})
    save_table(job.out, "tuning-winners", f"Tuned settings at 3 / 1.5 / 0.75 bits a pixel. {basis} {lengths}", rows)
    if readings:
        caption = f"Readings of the genetic algorithm's objective at {READINGS_BPP:g} bits: each one's best trial."
        save_table(job.out, "tuning-readings", f"{caption} Every MSE is that of a code of bits. {basis}", readings)


def _reading(name: str, iterations: int, winner: Row) -> dict[str, str]:
    halfway = float(winner["halfway_mse"])
    return {
        "Reading": name,
        "Iterations": f"{iterations:,}",
        "MSE": f"{_error(winner):.0f}",
        "Gain of the last doubling (%)": f"{100 * (1 - _error(winner) / halfway) if halfway else 0:.1f}",
        "Settings": "; ".join(f"{setting} {winner[setting]}" for setting in _settings(winner)),
    }
