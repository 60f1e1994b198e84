"""Whether a GPU would finish some training sooner than this computer's cores."""

from collections.abc import Collection

from annealab.hardware.cards import Gpu
from annealab.studies.compression.methods import Method

# Factors on the costs, which were measured on compute capability 9.0, so that the estimate errs towards the CPU.
# From 10.0 on, the compiler replaces each one-bit matrix product by a call with eight byte products.
SLOWDOWN, EMULATED_SLOWDOWN, FIRST_EMULATING_GENERATION = 2, 3, 10
START_SECONDS = 15  # for each method: CUDA's start, and compiling for each network


def gpu_gains(methods: Collection[Method], machines: int, samples: int, cores: int, gpus: Collection[Gpu]) -> bool:
    """Return whether any choice among `gpus` beats the `cores`. `machines` counts all seeds' RBMs in one network."""
    on_cpu, on_gpu = (sum(method.seconds(device, samples) for method in methods) for device in ("cpu", "cuda"))
    waves = max(1, machines / min((gpu.multiprocessors for gpu in gpus), default=1))
    slowdown = EMULATED_SLOWDOWN if any(gpu.generation >= FIRST_EMULATING_GENERATION for gpu in gpus) else SLOWDOWN
    return on_gpu * waves * slowdown + START_SECONDS * len(methods) < on_cpu * machines / cores
