"""The shapes of the networks' parameters."""

import math
from collections.abc import Sequence
from typing import NamedTuple

IMAGE_SETS = "mnist", "digits"
IMAGE_SIDE, DIGITS = 28, 10
POOLED_SIDE = 5  # what two rounds of 3×3 convolution and 2×2 pooling leave of an image


class Problem(NamedTuple):
    """What a data set asks of a network."""

    columns: int | None  # of a table; None for images
    classes: int


IRIS, IMAGES = Problem(4, 3), Problem(None, DIGITS)


class Architecture(NamedTuple):
    problem: Problem
    widths: tuple[int, ...]

    @classmethod
    def of(cls, data: str, widths: Sequence[int]) -> Architecture:
        """For one of the data sets that ship."""
        return cls(IMAGES if data in IMAGE_SETS else IRIS, tuple(widths))

    @property
    def convolutional(self) -> bool:
        return self.problem.columns is None

    @property
    def features(self) -> int:
        """The number of inputs to the output layer."""
        return self.widths[-1] * (POOLED_SIDE**2 if self.convolutional else 1)

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """Weights and biases in turn. The dense networks have no output bias."""
        columns, classes = self.problem
        if columns is None:
            a, b = self.widths
            return [(3, 3, 1, a), (a,), (3, 3, a, b), (b,), (self.features, classes), (classes,)]
        layers = zip((columns, *self.widths), self.widths, strict=False)
        return [*(shape for layer in layers for shape in (layer, layer[1:])), (self.features, classes)]

    @property
    def parameters(self) -> int:
        return sum(map(math.prod, self.shapes))

    @property
    def name(self) -> str:
        return "-".join(map(str, self.widths))
