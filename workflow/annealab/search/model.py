"""A block is the bias plus or minus each row of the weights. Its code is the signs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from annealab.errors import AnnealabError
from annealab.search.chunks import map_chunks

if TYPE_CHECKING:
    from annealab.search.encoder import Encoder

UNIT = 64  # weights and biases count 1/64 of a grey level
# With these limits every sum in the decoder is an integer below 2**24, which float32 holds exactly.
MAX_WEIGHT = 256 * UNIT
MAX_BITS = 768
MAX_BEAM = 1024
MAX_SLACK = 2**16
SIDES = (4, 8, 16)


def signs(codes: np.ndarray) -> np.ndarray:
    """Packed bits as float32 rows of -1 and +1."""
    return (2 * np.unpackbits(codes, axis=1).view(np.int8) - 1).astype(np.float32)


@dataclass(frozen=True, eq=False)
class SearchModel:
    kind: ClassVar[str] = "search"

    weights: np.ndarray  # int16 (bits, side, side, 3)
    bias: np.ndarray  # int16 (side, side, 3)
    beam: int  # partial codes that the encoder keeps
    slack: int  # what the encoder adds to the diagonal of W W.T, in squared grey levels

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        layout = {
            "weights": (np.int16, 4, -MAX_WEIGHT, MAX_WEIGHT),
            "bias": (np.int16, 3, -MAX_WEIGHT, MAX_WEIGHT),
            "beam": (np.int32, 0, 1, MAX_BEAM),
            "slack": (np.int32, 0, 1, MAX_SLACK),
        }
        if set(arrays) != set(layout):
            raise AnnealabError(f"a search model holds {list(layout)}, not {list(arrays)}")
        for name, (dtype, axes, least, most) in layout.items():
            array = arrays[name]
            if array.dtype != dtype or array.ndim != axes or np.any((array < least) | (array > most)):
                raise AnnealabError(
                    f"a search model's {name} must be {dtype.__name__}, {least} to {most}, in {axes} axes"
                )
        model = cls(arrays["weights"], arrays["bias"], int(arrays["beam"]), int(arrays["slack"]))
        block = (model.side, model.side, 3)
        if model.side not in SIDES or not model.weights.shape[1:] == model.bias.shape == block:
            raise AnnealabError(f"a search model's weights and bias must be RGB squares with a side in {SIDES}")
        if model.bits not in range(8, MAX_BITS + 1, 8):
            raise AnnealabError(f"a search model has a multiple of 8 bits up to {MAX_BITS}, not {model.bits}")
        return model

    @property
    def side(self) -> int:
        return len(self.bias)

    @property
    def bits(self) -> int:
        return len(self.weights)

    def arrays(self) -> dict[str, np.ndarray]:
        beam, slack = np.array(self.beam, np.int32), np.array(self.slack, np.int32)
        return {"weights": self.weights, "bias": self.bias, "beam": beam, "slack": slack}

    @cached_property
    def _encoder(self) -> Encoder:
        from annealab.search.encoder import Encoder  # decoding needs no compiler

        return Encoder(self.weights.reshape(self.bits, -1) / UNIT, self.bias.ravel() / UNIT, self.beam, self.slack)

    def encode(self, blocks: np.ndarray, threads: int) -> np.ndarray:
        codes = np.empty((len(blocks), self.bits // 8), np.uint8)
        return map_chunks(self._encoder.encode, blocks.reshape(len(blocks), self.bias.size), codes, threads)

    def decode(self, codes: np.ndarray, threads: int) -> np.ndarray:
        weights = self.weights.reshape(self.bits, -1).astype(np.float32) / UNIT
        bias = self.bias.ravel().astype(np.float32) / UNIT + 0.5  # so that the cast rounds halves up

        def decode_chunk(chunk: np.ndarray) -> np.ndarray:
            return np.clip(signs(chunk) @ weights + bias, 0, 255)

        pixels = np.empty((len(codes), bias.size), np.uint8)
        return map_chunks(decode_chunk, codes, pixels, threads).reshape(len(codes), *self.bias.shape)
