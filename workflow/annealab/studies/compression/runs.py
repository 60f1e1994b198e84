"""One training: a method's network for one rate and seed."""

from typing import NamedTuple

from annealab.bpp import BENEATH

# The kinds of run that the claims rest on.
WHOLE = "1-in-1"
SHORT = "short"  # as in the laptop's table
SHARED = "shared"  # an upper layer on the lower layer of SHARED_METHOD
SHARED_METHOD = "annealing"
# The start of a long run is no guide to a short one, if a schedule is laid over it. Such a method also runs this many
# times shorter: these are its rungs.
RUNGS = {
    WHOLE: {"1-in-100": 100, "1-in-10": 10, WHOLE: 1},
    SHARED: {"shared-1-in-100": 100, "shared-1-in-10": 10, SHARED: 1},
    SHORT: {SHORT: 1},
}


class Run(NamedTuple):
    method: str
    bpp: float
    seed: int
    share: str = WHOLE  # a kind, or one of its rungs

    @property
    def kind(self) -> str:
        return next(kind for kind, rungs in RUNGS.items() if self.share in rungs)

    def rungs(self) -> list[Run]:
        return [self._replace(share=share) for share in RUNGS[self.kind]]

    def beneath(self) -> Run:
        """The finished network that an upper layer is built on."""
        method = SHARED_METHOD if self.kind == SHARED else self.method
        return Run(method, BENEATH[self.bpp], self.seed, SHORT if self.kind == SHORT else WHOLE)
