"""What each machine of a run had reached at each milestone."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

KIND = "history"  # of its file


class History(NamedTuple):
    iterations: np.ndarray  # int64 (milestone,)
    seconds: np.ndarray  # float64 (milestone,): by `Runner.advance`, for all machines together
    scores: np.ndarray  # int64 (milestone, machine): what a random search minimises; 0 for a gradient trainer
    accepted: np.ndarray  # int64 (milestone, machine): moves so far
    train_mse: np.ndarray  # float64 (milestone, machine)
    validation_mse: np.ndarray  # float64 (milestone, machine)

    @classmethod
    def empty(cls, machines: int) -> History:
        counts, errors = np.zeros((0, machines), np.int64), np.zeros((0, machines))
        return cls(np.zeros(0, np.int64), np.zeros(0), counts, counts, errors, errors)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> History:
        return cls(*(arrays[name] for name in cls._fields))

    def extended(self, *milestone: Any) -> History:
        """This history with one more milestone, which has a value for each field."""
        return History(*(np.concatenate([old, [new]]) for old, new in zip(self, milestone, strict=True)))

    def is_valid(self, machines: int) -> bool:
        """Whether it has a milestone, and its arrays fit each other and so many machines."""
        milestones = self.iterations.size
        return milestones > 0 and all(
            (array.dtype, array.shape) == (model.dtype, (milestones, *model.shape[1:]))
            for array, model in zip(self, History.empty(machines), strict=True)
        )

    def kept_milestones(self) -> np.ndarray:
        """For each machine, the first milestone at which it was at its best on validation."""
        return self.validation_mse.argmin(0)

    def curve(self) -> list[dict[str, Any]]:
        """A row for each milestone, with the errors' means over the machines."""
        means = {
            "iteration": self.iterations,
            "train_mse": self.train_mse.mean(1),
            "validation_mse": self.validation_mse.mean(1),
            "best_validation_mse": np.minimum.accumulate(self.validation_mse).mean(1),
        }
        return [{name: values[row].item() for name, values in means.items()} for row in range(len(self.iterations))]
