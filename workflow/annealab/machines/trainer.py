"""What a trainer is, what it is given, and finding one by its name."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from annealab.errors import AnnealabError
from annealab.kernels.jit import Compiled
from annealab.kernels.state import State
from annealab.machines import trainers
from annealab.machines.stack import Machines
from annealab.settings import Settings

TIMED_SAMPLES = 8000

# Types for settings that have a unit, by which the estimator carries a default over to other data.
Length = Annotated[float, "length"]  # grows with the samples' spread
Area = Annotated[float, "area"]  # grows with its square
Temperature = Annotated[float, "temperature"]  # in units of a machine's MSE


class Problem(NamedTuple):
    """Machines that are trained side by side, each on its own samples."""

    samples: np.ndarray  # int8 (machine, sample, visible)
    hidden: int
    keys: np.ndarray  # int64 (machine,): of their random streams
    basis: np.ndarray | None = None  # orthogonal integer directions that suit the samples
    worth: np.ndarray | None = None  # (machine, visible): only if the samples are bits; see `kernels.logistic`

    @property
    def binary(self) -> bool:
        """Whether the samples are a lower layer's bits, which a machine decodes through a logistic function."""
        return self.worth is not None


class TrainerSettings(Settings):
    iterations: int = Field(ge=1, le=10**12)  # for each machine
    time_limit: float | None = Field(None, gt=0)  # seconds; the curve's last row has the iteration reached
    stop_at: int | None = Field(None, ge=1)  # replays a run that its time limit stopped there
    weigh_bits: bool = False  # in an upper layer, weigh each bit's error by what it costs in the pixels


class Cost(NamedTuple):
    """Microseconds for an iteration with 48 units and `TIMED_SAMPLES`: rough figures, from `annealab bench`."""

    core: float  # of one machine on one core
    launch: float  # of all the machines of a launch, on an H200
    mini_batch: bool = False  # whether an iteration sees a batch, and so takes as long for any number of samples


FULL_SCORE = Cost(core=77, launch=23)  # of one move that is scored on all samples


def _zeros(memory: Any) -> np.ndarray:
    return np.zeros((len(memory[0]), 2), np.int64)


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What the study needs to know of any trainer, one of ours or a user's."""

    Settings: type[TrainerSettings]
    weighs_bits: bool = True  # whether it minimises an error, so that it can heed `Problem.worth`
    exact: bool = False  # whether it computes in integers, so that its models can be compared by hash
    scheduled: bool = False  # whether it lays a schedule over the run, so that a short run is no part of a long one
    enough_iterations: int = 0  # a shorter run is too short to judge it by
    evaluations: int = 1  # of the exact error on all samples, in an iteration
    cost: Cost = FULL_SCORE
    module: str = ""  # the name of its module, which `load_trainer` fills in

    # For the estimator: settings that suit CIFAR-10's patches and 24 units.
    defaults: Mapping[str, Any] = field(default_factory=dict)
    iterations_per_parameter: int = 0  # if not 0, the length of a run follows the machine's size

    def microseconds(self, device: str, samples: int) -> float:
        """Roughly what an iteration takes: for one machine on a core, or for a launch on a GPU."""
        if device == "cuda":
            return self.cost.launch
        return self.cost.core * (1 if self.cost.mini_batch else samples / TIMED_SAMPLES)


@dataclass(frozen=True, kw_only=True)
class Trainer(Traits):
    """An algorithm as a kernel. Each file in `machines.trainers` defines one, as `TRAINER`."""

    start: Callable[[Problem, Any], State]  # of the problem and the settings
    advance: Compiled  # a kernel: advance(memory, work, rules, first, last) runs one machine's iterations
    machines: Callable[[Any, Problem], Machines]  # that a memory stands for

    # What a random search shows of its memory. The history of a trainer that names neither has zeros.
    scores: Callable[[Any], np.ndarray] = _zeros  # int64 (machine, member): what it minimises
    tally: Callable[[Any], np.ndarray] = _zeros  # int64 (machine, 2): moves accepted, and tried


def load_trainer(name: str) -> Trainer:
    known = [module.name.replace("_", "-") for module in pkgutil.iter_modules(trainers.__path__)]
    if name not in known:
        raise AnnealabError(f"there is no trainer {name!r}; allowed: {', '.join(known)}, or a file NAME.py")
    module = import_module(f"{trainers.__name__}.{name.replace('-', '_')}")
    if not isinstance(getattr(module, "TRAINER", None), Trainer):
        raise AnnealabError(f"{module.__file__} must define TRAINER = Trainer(...)")
    return replace(module.TRAINER, module=module.__name__)
