"""The test error of each machine in some networks' top layers."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from annealab import modelfile
from annealab.files import write_json
from annealab.machines.layers import machine_error, pair_error
from annealab.machines.network import Network, upper_samples
from annealab.machines.patches import to_patches
from annealab.parallel import thread_map
from annealab.store.job import Job


def _error(network: Network, patches: np.ndarray, machine: int) -> float:
    lower, upper = network.lower, network.upper
    if upper is None:
        return machine_error(lower, machine, patches[machine])
    return pair_error(lower, upper, machine, upper_samples(lower, upper.levels, machine, patches), patches)


def evaluate(job: Job, positions: Sequence[int]) -> None:
    patches, scores = to_patches(np.load(job.inputs["test"]))[list(positions)], []
    for kind, arrays in map(modelfile.read, job.inputs["models"]):
        network = Network.from_arrays(arrays, len(positions))
        machines = range(len(positions) // (2 if network.upper else 1))
        errors = thread_map(partial(_error, network, patches), machines, job.threads)
        scores.append({"model": modelfile.identity(kind, arrays), "errors": errors})
    write_json(job.out / "scores.json", scores)
