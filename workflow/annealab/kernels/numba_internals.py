"""All that the CPU's code takes from numba's private modules. Look here first when a new numba breaks something."""

from numba.core import caching, ccallback, cgutils, codegen, event
from numba.core.runtime import rtsys

__all__ = ["caching", "ccallback", "cgutils", "codegen", "event", "rtsys"]
