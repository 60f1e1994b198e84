"""Checking a recording on this computer's CPU. Machines are independent and exact, so any of them replays alone."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from annealab.errors import AnnealabError
from annealab.kernels.objective import SCALE
from annealab.machines.history import History
from annealab.machines.layers import Patches, train_network
from annealab.machines.stack import Machines
from annealab.machines.training import Execution
from annealab.studies.compression.recording import Recording

COMPARED = {"scores": "the score", "accepted": "the count of accepted moves", "validation_mse": "the validation MSE"}


def exact_score(machines: Machines, machine: int, samples: np.ndarray) -> int:
    """By reconstructing every sample, which the trainers' kernels never do. The floats hold integers exactly."""
    weights = machines.weights[machine].astype(float)
    residuals = SCALE * samples.astype(float) - machines.encode(machine, samples) @ weights[:-1] - weights[-1]
    return int(np.square(residuals.astype(np.int64)).sum())


def rescore(recording: Recording, patches: Patches) -> None:
    """Require that each machine's kept weights give the score that was recorded when they were kept."""
    recording.require_patches(patches)
    history = recording.history
    for machine, milestone in enumerate(history.kept_milestones()):
        score = exact_score(recording.machines, machine, patches.splits[0][machine])
        if score != (recorded := history.scores[milestone, machine]):
            raise _fault(recording, machine, milestone, f"the kept weights score {score}, not {recorded} as recorded")


def replay(
    recording: Recording,
    patches: Patches,
    machines: Sequence[int],
    share: float = 1,
    threads: int = 1,
    checkpoint: Path | None = None,
) -> History:
    """Train `machines` again, and require the recorded history. With a `share` of 1, the kept weights too.

    The replay ends at the last milestone within that share of the run, or else at the first.
    """
    recording.require_patches(patches)
    if strays := set(machines) - set(range(len(patches.positions))):
        raise AnnealabError(f"recording {recording.name} has no machine {strays.pop()}")
    about, marks = recording.about, recording.history.iterations.tolist()
    end = max((mark for mark in marks if mark <= share * marks[-1]), default=marks[0])
    settings = recording.settings().model_copy(update={"stop_at": end, "time_limit": None})
    chosen = Patches([split[list(machines)] for split in patches.splits], [patches.positions[m] for m in machines])
    execution = Execution("cpu", threads, recording.name, checkpoint)
    _, fit = train_network(recording.trainer(), settings, chosen, about.bpp, about.seed, execution)
    compare_history(recording, machines, fit.history)
    if end == marks[-1]:
        compare_weights(recording, machines, fit.machines)
    return fit.history


def compare_history(recording: Recording, machines: Sequence[int], history: History) -> None:
    """`history` has a column for each of `machines`, and may end early. The first difference is the one named."""
    marks = history.iterations.tolist()
    if marks != recording.history.iterations[: len(marks)].tolist():
        raise AnnealabError(f"recording {recording.name}: its milestones are not those of its settings")
    for milestone in range(len(marks)):
        for field, title in COMPARED.items():
            for machine, value in zip(machines, getattr(history, field)[milestone], strict=True):
                if value != (recorded := getattr(recording.history, field)[milestone, machine]):
                    raise _fault(recording, machine, milestone, f"{title} is {value} here, not {recorded} as recorded")


def compare_weights(recording: Recording, machines: Sequence[int], kept: Machines) -> None:
    """`kept` has a row for each of `machines`."""
    for row, machine in enumerate(machines):
        if any((ours[row] != recorded[machine]).any() for ours, recorded in zip(kept, recording.machines, strict=True)):
            milestone = recording.history.kept_milestones()[machine]
            raise _fault(recording, machine, milestone, "the weights or thresholds kept here are not the recorded ones")


def _fault(recording: Recording, machine: int, milestone: int, difference: str) -> AnnealabError:
    iteration = recording.history.iterations[milestone]
    return AnnealabError(f"recording {recording.name}, machine {machine}, iteration {iteration}: {difference}")
