"""How soon annealing reaches a given error: for one machine beside other optimisers, and for the whole job."""

import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from multiprocessing import get_context

import numpy as np
from scipy.optimize import dual_annealing
from threadpoolctl import threadpool_limits

from annealab.bench.inputs import Stepper, images, require_agreement, shipped
from annealab.bench.measure import Bench, Result, Timing, timed
from annealab.bench.scoring_peers import numpy_error
from annealab.bpp import BPPS
from annealab.errors import AnnealabError
from annealab.kernels.objective import SCALE
from annealab.machines.layers import Patches, machine_error, train_network
from annealab.machines.network import Network
from annealab.machines.patches import BASIS, POSITIONS, VALUES, to_patches
from annealab.machines.trainer import Problem
from annealab.machines.training import Execution
from annealab.machines.vectors import THRESHOLD_UNIT
from annealab.parallel import thread_map
from annealab.studies.compression.metrics import measure
from annealab.studies.compression.results.paper import published_cells

POSITION, HIDDEN, GOAL = 27, 48, 400
PEER_SECONDS = 180
# Iterations, by rate, that take a method past the paper's best errors.
WHOLE_JOBS = {"annealing-fast": dict.fromkeys(BPPS, 1_500_000), "annealing": {3: 3_000_000, 1.5: 1_000_000}}

Objective = Callable[[np.ndarray], float]


def _objective(samples: np.ndarray) -> Objective:
    """The MSE of a flat vector of weights in grey levels, then thresholds."""
    columns = np.ascontiguousarray(samples.T, np.float32)
    sums, energy = columns.sum(1), np.square(columns, dtype=float).sum()

    def error(vector: np.ndarray) -> float:
        weights, thresholds = np.split(vector.astype(np.float32), [-HIDDEN])
        return (
            energy + numpy_error(columns, sums, weights.reshape(-1, VALUES), THRESHOLD_UNIT * thresholds)
        ) / columns.size

    return error


def _dual_annealing(objective: Objective, start: np.ndarray) -> None:
    dual_annealing(
        objective, [(-8, 8)] * len(start), maxiter=10**9, maxfun=10**12, no_local_search=True, rng=0, x0=start
    )


def _cma(objective: Objective, start: np.ndarray) -> None:
    import cma

    options = {"CMA_diagonal": True, "popsize": 100, "seed": 1, "verbose": -9}  # as tuned in examples/optimisers
    strategy = cma.CMAEvolutionStrategy(start, 0.3, options)
    while True:
        candidates = strategy.ask()
        strategy.tell(candidates, [objective(candidate) for candidate in candidates])


def _race(search: Callable[..., None], train: np.ndarray, validation: np.ndarray, limit: float) -> tuple[float, float]:
    """Seconds until the goal or the limit, and the validation MSE of the best candidate."""
    on_train, on_validation = _objective(train), _objective(validation)
    least, best = np.inf, np.zeros(0)
    start = time.perf_counter()

    def objective(vector: np.ndarray) -> float:
        nonlocal least, best
        error = on_train(vector)
        if improved := error < least:
            least, best = error, vector.copy()
        if time.perf_counter() - start > limit or (improved and error < 1.1 * GOAL and on_validation(vector) <= GOAL):
            raise TimeoutError
        return error

    with threadpool_limits(1), warnings.catch_warnings(action="ignore"), suppress(TimeoutError):
        search(objective, np.random.default_rng(0).uniform(-0.5, 0.5, (HIDDEN + 1) * VALUES + HIDDEN))
    return time.perf_counter() - start, on_validation(best)


def _one_machine(bench: Bench, patches: Patches) -> Result:
    train, validation = (split[POSITION] for split in patches.splits)
    problem = Problem(train[None], HIDDEN, np.zeros(1, np.int64), BASIS)
    trainer, settings = shipped(bench, "annealing-fast")

    def anneal(moves: int) -> tuple[np.ndarray, float]:
        stepper = Stepper(bench, trainer, settings.model_copy(update={"iterations": moves}), problem, moves)
        stepper()
        machines = trainer.machines(stepper.loop.memory(), problem)
        vector = np.append(machines.weights[0], machines.thresholds[0] / THRESHOLD_UNIT) / SCALE
        return vector, machine_error(machines, 0, validation)

    moves = next((moves for moves in range(10_000, 10**6, 10_000) if anneal(moves)[1] <= GOAL), None)
    if moves is None:
        raise AnnealabError(f"annealing-fast does not reach an MSE of {GOAL}")
    vector, error = anneal(moves)
    require_agreement("The peers' objective", _objective(validation)(vector), error, 0.05 * error)  # ours is clipped
    ours = timed(lambda: anneal(moves))

    searches = {"SciPy's dual_annealing": _dual_annealing} | ({"pycma, diagonal": _cma} if find_spec("cma") else {})
    with ProcessPoolExecutor(min(len(searches), bench.threads), get_context("spawn")) as pool:
        limit = 0.2 if bench.quick else PEER_SECONDS
        futures = {name: pool.submit(_race, search, train, validation, limit) for name, search in searches.items()}
    races = {name: future.result() for name, future in futures.items()}
    note = f"One thread each; ours takes {moves:,} moves. " + "; ".join(
        f"{name} ended at {e:.0f}" for name, (_, e) in races.items()
    )
    bound = "" if any(error <= GOAL for _, error in races.values()) else ", so the ratio is a lower bound"
    theirs = {name: Timing.once(seconds) for name, (seconds, _) in races.items()}
    return Result(
        f"annealing-fast to a validation MSE of {GOAL}, one machine",
        bench.device,
        ours,
        theirs,
        f"{note}{bound}.",
    )


def _whole_job(bench: Bench, patches: Patches, method: str) -> Result:
    """As in the workflow, the lower rates share a GPU, and a first short run has left the kernels in the cache."""
    execution = Execution(bench.device, bench.threads)
    networks: dict[float, Network] = {}

    def train(rates: Sequence[float], lengths: Mapping[float, int]) -> None:
        for bpp in filter(lengths.__contains__, rates):
            lower = networks[1.5].lower if bpp == 0.75 else None
            trainer, settings = shipped(bench, method, bpp, iterations=lengths[bpp])
            networks[bpp] = train_network(trainer, settings, patches, bpp, 0, execution, lower)[0]

    def train_all(lengths: Mapping[float, int]) -> float:
        start = time.perf_counter()
        thread_map(partial(train, lengths=lengths), [(3,), (1.5, 0.75)], 2 if bench.device == "cuda" else 1)
        return time.perf_counter() - start

    lengths = dict.fromkeys(WHOLE_JOBS[method], 2000) if bench.quick else WHOLE_JOBS[method]
    train_all(dict.fromkeys(lengths, 1))
    seconds, test, threads = train_all(lengths), images(bench, "test"), bench.threads
    errors = (
        measure(test, networks[bpp].decode(networks[bpp].encode(test, threads), threads), threads).mse
        for bpp in lengths
    )
    note = f"One run of {' / '.join(f'{count:,}' for count in lengths.values())} iterations. "
    note += f"Test MSE {' / '.join(f'{error:.1f}' for error in errors)}"
    note += " on demo data." if bench.quick else f"; the paper's best is {published_cells('annealing', 'mse')}."
    case = f"{method}, the networks for {' / '.join(map(str, lengths))} bits a pixel"
    return Result(case, bench.device, Timing.once(seconds), {}, note)


def run(bench: Bench) -> Iterator[Result]:
    patches = Patches([to_patches(images(bench, split)) for split in ("train", "validation")], range(POSITIONS))
    if bench.device == "cpu":
        yield _one_machine(bench, patches)
    yield _whole_job(bench, patches, "annealing-fast")
    if bench.device == "cuda":  # it would take two cores over two hours
        yield _whole_job(bench, patches, "annealing")
