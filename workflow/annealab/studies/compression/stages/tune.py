"""Tuning one method on validation data, one setting at a time, in a fixed number of trials for each rate."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tqdm import tqdm

from annealab.bpp import BENEATH, BPPS
from annealab.errors import AnnealabError
from annealab.files import json_digest, read_json, write_csv, write_json
from annealab.machines.layers import Patches, train_network
from annealab.machines.training import Execution
from annealab.machines.user_trainer.trainer import find_trainer
from annealab.store.job import Job

Values = dict[str, Any]
SEED = -1  # no run that is judged can have it


def coordinate_search(
    start: Values, factor: float, error: Callable[[Values], float | None]
) -> Iterator[tuple[str, Values, float]]:
    """Yield each trial: the setting changed, all values, and their error. `error` is None for invalid values.

    Each setting in turn is multiplied by `factor` for as long as that helps, or else divided by it. After each
    round the factor shrinks to its square root.
    """
    best, least = start, error(start)
    assert least is not None
    yield "", best, least
    tried = [start]
    while factor > 1.01:
        for name in start:
            for multiple in (factor, 1 / factor):
                before = least
                while (values := best | {name: _scaled(best[name], multiple)}) not in tried:
                    tried.append(values)
                    if (result := error(values)) is None:
                        break
                    yield name, values, result
                    if result < least:
                        best, least = values, result
                if least < before:
                    break
        factor = math.sqrt(factor)


def _scaled(value: float, multiple: float) -> float:
    scaled = float(f"{value * multiple:.2g}")
    return int(scaled) if isinstance(value, int) and scaled.is_integer() else scaled


def tune(
    job: Job,
    trainer: str,
    fixed: list[Values],
    starts: list[Values],
    trials: int,
    factor: float,
    device: str,
    folders: Sequence[str] = (),
    source: Mapping[str, Any] | None = None,
) -> None:
    """`fixed` and `starts` have an item for each rate. The upper layer is tuned on the best lower one."""
    module, patches = find_trainer(trainer, folders, source), Patches.read(job.inputs["patches"])
    rows, lower = [], None
    bar = tqdm(desc=job.name, total=sum(map(bool, starts)) * trials, disable=None)

    def train(bpp: float, values: Mapping[str, Any]) -> Any:
        checkpoint = job.scratch / f"{json_digest([bpp, values])}.npz"
        execution = Execution(device, job.threads, None, checkpoint)
        return train_network(module, module.Settings.parse(values), patches, bpp, SEED, execution, lower)

    def errors(bpp: float, values: Values) -> list[float]:
        """The best on validation, halfway and at the end."""
        memo = job.scratch / f"{json_digest([bpp, values])}.json"
        if not memo.exists():
            fit = train(bpp, values)[1]
            points = fit.points
            for note in fit.notes:
                print(f"{job.name}, {bpp:g} bpp: {note}")
            halfway = next(point for point in points if 2 * point.iteration >= points[-1].iteration - 1)
            write_json(memo, [halfway.best_validation_mse, points[-1].best_validation_mse])
        return read_json(memo)

    bearing = [BENEATH[bpp] for bpp, start in zip(BPPS, starts, strict=True) if start and bpp in BENEATH]
    for bpp, others, start in zip(BPPS, fixed, starts, strict=True):

        def error(values: Values, bpp: float = bpp, others: Values = others) -> float | None:
            try:
                module.Settings.parse(others | values)
            except AnnealabError:
                return None
            bar.update()
            return errors(bpp, others | values)[1]

        results = list(itertools.islice(coordinate_search(start, factor, error), trials if start else 0))
        for trial, (changed, values, result) in enumerate(results):
            measured = {"validation_mse": result, "halfway_mse": errors(bpp, others | values)[0]}
            rows.append({"bpp": bpp, "trial": trial, "changed": changed} | measured | values)
        if bpp in bearing:
            _, winner, _ = min(results, key=lambda result: result[2], default=("", {}, 0))
            lower = train(bpp, others | winner)[0].lower
    write_csv(job.out / "trials.csv", rows)
