"""The rule that changes the rate when the training loss stops falling."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike


class Plateau(NamedTuple):
    """Optax's own rule cannot raise the rate, which is one of the paper's two readings."""

    patience: ArrayLike
    factor: ArrayLike  # 1 switches the rule off
    scale: ArrayLike = np.float32(1)  # multiplies the rate
    lowest: ArrayLike = np.float32(np.inf)
    waited: ArrayLike = np.int32(0)

    def after(self, loss: jax.Array) -> Plateau:
        """Changes the scale after `patience` epochs in a row without a new lowest loss."""
        waited = jnp.where(loss < self.lowest, 0, self.waited + 1)
        stuck = waited >= self.patience
        return self._replace(
            scale=self.scale * jnp.where(stuck, self.factor, 1),
            lowest=jnp.minimum(loss, self.lowest),
            waited=jnp.where(stuck, 0, waited),
        )
