"""The training stages. They differ in the policies that they run and in the split that scores them."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from annealab.files import read_json, write_json
from annealab.store.job import Job
from annealab.studies.schedules.architecture import Architecture, Problem
from annealab.studies.schedules.curves import BASE, TUNED, Curve, target_of
from annealab.studies.schedules.device import use_device
from annealab.studies.schedules.rates import rate_factors
from annealab.studies.schedules.sweep import Policy, RunKey, Trial, sweep
from annealab.studies.schedules.training import Examples, Learner


def tune_rate(job: Job, first_rate: float, factors: Sequence[float], epochs: int, **setup: Any) -> None:
    """For each network, the constant rate that does best on the validation split by the paper's measure."""
    policies = {str(float(factor)): Policy(np.full(epochs, first_rate * factor)) for factor in factors}
    curves = _run(job, lambda network: policies, **setup)

    def shortfall(network: str, factor: str) -> tuple[float, ...]:
        """Runs that diverge or never get there, then the others' epochs, then the AUC as a tie-break."""
        target = target_of(curves[network, seed, "1.0"] for seed in setup["seeds"])
        runs = [curves[network, seed, factor] for seed in setup["seeds"]]
        counts = [None if curve.diverged else curve.epochs_to_reach(target) for curve in runs]
        mean_auc = np.mean([curve.auc_or_chance() for curve in runs])
        return counts.count(None), sum(np.log(count) for count in counts if count), -float(mean_auc)

    best = {network: min(policies, key=lambda f: shortfall(network, f)) for network, _, _ in curves}
    write_json(job.out / "tuned.json", {network: first_rate * float(f) for network, f in best.items()})


def train_base(job: Job, first_rate: float, epochs: int, **setup: Any) -> None:
    """The paper's base classifiers, whose last AUC is each network's target."""
    _save(job, _run(job, lambda network: {BASE: Policy(np.full(epochs, first_rate))}, **setup))


def follow_schedules(
    job: Job, first_rate: float, schedules: Sequence[str], shapes: Mapping[str, Any], epochs: int, **setup: Any
) -> None:
    """The paper's schedules, and the control."""
    policies = {
        name: Policy(
            first_rate * rate_factors(name, epochs, shapes["exponential_end"], shapes["cosine_period"]),
            shapes["plateau_patience"],
            shapes["plateau_factor"] if name == "plateau" else 1,
        )
        for name in schedules
    }
    tuned = read_json(job.inputs["tuned"])
    _save(job, _run(job, lambda network: policies | {TUNED: Policy(np.full(epochs, tuned[network]))}, **setup))


def follow_own_schedule(job: Job, first_rate: float, name: str, multipliers: Sequence[float], **setup: Any) -> None:
    _save(job, _run(job, lambda network: {name: Policy(first_rate * np.array(multipliers))}, **setup))


def _save(job: Job, curves: Mapping[RunKey, Curve]) -> None:
    """The AUC and the rate of each run, under "network/seed/policy"."""
    arrays: dict[str, Any] = {"/".join(map(str, key)): np.stack(curve) for key, curve in curves.items()}
    np.savez_compressed(job.out / "curves.npz", **arrays)


def _run(
    job: Job,
    policies: Callable[[str], Mapping[str, Policy]],
    *,
    problem: Sequence[Any],
    networks: Sequence[Sequence[int]],
    seeds: Sequence[int],
    optimiser: str,
    batch: int,
    dropout: float,
    device: str,
) -> dict[RunKey, Curve]:
    train, held_out = (load_examples(job.inputs[split], device) for split in ("train", "held_out"))
    batch = min(batch, len(train.labels))
    learners = [
        Learner(
            Architecture(Problem(*problem), tuple(widths)),
            optimiser,
            batch,
            len(train.labels) // batch,
            dropout,
            device,
        )
        for widths in networks
    ]
    trials = [Trial(learner, seeds, policies(learner.architecture.name)) for learner in learners]
    return sweep(trials, train, held_out, job.scratch, job.threads)


def load_examples(split: Path, device: str) -> Examples:
    """Training runs on the device that holds its examples."""
    with np.load(split) as arrays:
        return jax.device_put(Examples(arrays["samples"], arrays["labels"]), use_device(device))
