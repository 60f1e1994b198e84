"""What each machine of a method has reached at each moment."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from annealab.machines.history import History


class Progress(NamedTuple):
    """Of one method, rate and seed."""

    seconds: np.ndarray  # (moment,): rising, for all machines together
    iterations: np.ndarray  # (moment,)
    validation: np.ndarray  # (moment, machine): of the state at that moment, not of the best so far
    test: np.ndarray  # (machine,): of the kept state

    @classmethod
    def of(cls, histories: Sequence[History], test: Sequence[float]) -> Progress:
        """More than one history are rungs of a schedule, shortest first. Each then gives its kept state at its end."""
        first = histories[0]
        moments = list(zip(first.seconds, first.iterations, first.validation_mse, strict=True))
        if len(histories) > 1:
            moments[-1:] = [(each.seconds[-1], each.iterations[-1], each.validation_mse.min(0)) for each in histories]
        seconds, iterations, validation = map(np.array, zip(*moments, strict=True))
        return cls(np.maximum.accumulate(_positive(seconds)), iterations, _positive(validation), _positive(test))

    @property
    def total(self) -> float:
        return float(self.seconds[-1])

    def at(self, seconds: float) -> np.ndarray:
        """The validation errors, interpolated on logarithmic axes."""
        moment, moments = np.log(seconds), np.log(self.seconds)
        return np.exp([np.interp(moment, moments, errors) for errors in np.log(self.validation).T])

    def since(self, share: float) -> np.ndarray:
        """The last errors over those at this share of the time."""
        return self.validation[-1] / self.at(share * self.total)

    def time_to_settle(self, margin: float) -> np.ndarray:
        """When each error first comes within `margin` of its least."""

        def time(errors: np.ndarray) -> float:
            goal = errors.min() * (1 + margin)
            after = int(np.argmax(errors <= goal))
            around = [after, max(after - 1, 0)]
            return float(np.exp(np.interp(goal, errors[around], np.log(self.seconds[around]))))

        return np.array([time(errors) for errors in self.validation.T])


def _positive(values: Sequence[float] | np.ndarray) -> np.ndarray:
    """Zeros have no logarithm."""
    return np.maximum(values, 1e-9)


Seeds = Mapping[int, Progress]
Runs = Mapping[tuple[str, float, str], Seeds]  # by method, rate, and WHOLE, SHORT or SHARED
