"""The GPU's kernels must end with the CPU's memory, bit for bit.

They run in the PTX interpreter, and on a GPU where there is one.
"""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("numba_cuda")

from numba.cuda import dispatcher

from annealab.hardware.gpus import KERNELS, obstacle
from annealab.kernels import candidates, devices
from annealab.kernels.gpu import runner
from annealab.kernels.gpu.compiler import Program
from annealab.kernels.objective import MAX_THRESHOLD, OUT_OF_BOUNDS, shape_of
from annealab.kernels.state import leaves
from annealab.machines.trainer import Problem, load_trainer
from annealab.machines.vectors import VectorObjective
from oracles import SEARCHES, SETTINGS, run, small_problem, squared_error
from ptx.device import EmulatedDevice

RTX_3070 = SimpleNamespace(compute_capability=(8, 6), shared_limit=99 * 1024)
ITERATIONS = {
    "annealing": 8,
    "genetic": 4,
    "genetic-loose": 4,
    "annealing-fast": 40,
    "adam": 3,
    "adam-reconstruction": 3,
}
every_trainer = pytest.mark.parametrize("name", SETTINGS)


@pytest.fixture
def no_card(monkeypatch):
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: RTX_3070)


@pytest.fixture
def real_card():
    if reason := obstacle(KERNELS):
        pytest.skip(reason)


@pytest.fixture(params=["emulated", pytest.param("real", marks=pytest.mark.gpu)])
def iteration_multiplier(request, monkeypatch):
    """Select the device, and return the factor by which its runs are longer than the interpreter's."""
    if request.param == "real":
        request.getfixturevalue("real_card")
        return 50
    request.getfixturevalue("no_card")
    monkeypatch.setattr(runner, "open_card", lambda: EmulatedDevice(**vars(RTX_3070)))
    return 1


def assert_same(name, problem, iterations, **settings):
    """The GPU's run in two launches, against the CPU's in one."""
    memory, _ = run(name, problem, iterations, **settings)
    theirs, _ = run(name, problem, iterations, "cuda", cuts=[1], **settings)
    for ours, its in zip(leaves(memory), leaves(theirs), strict=True):
        np.testing.assert_array_equal(ours, its, strict=True)
    return memory


@every_trainer
def test_gpu_gives_the_bits_of_the_cpu(name, iteration_multiplier):
    problem = small_problem()
    memory = assert_same(name, problem, ITERATIONS[name] * iteration_multiplier)
    if hasattr(memory, "tally"):
        assert 0 < memory.tally[:, 0].sum() < memory.tally[:, 1].sum()
    else:
        moved = load_trainer(name).machines(memory, problem).weights - run(name, problem, 1)[1].weights
        assert np.abs(moved).max() > 50


@pytest.mark.parametrize(
    ("name", "samples", "visible", "hidden", "settings"),
    [
        ("annealing", 4400, 48, 48, {}),  # more chunks than warps
        ("annealing", 256, 32, 24, {}),
        ("annealing", 1, 1, 1, {}),
        ("annealing", 65, 70, 101, {}),  # several passes, and more squares of units than warps
        ("genetic", 30, 330, 9, {}),  # more weights than registers
        ("annealing-fast", 8300, 3, 70, {}),  # more samples and units than one round of the threads takes
        ("genetic-loose", 50, 7, 3, {"units": "sampled", "batch": None}),
        ("adam", 50, 48, 24, {"batch": 100}),  # whole squares
        ("adam", 50, 1, 3, {"persistent": True, "gibbs_steps": 2, "batch": 1}),
    ],
)
def test_other_sizes(name, samples, visible, hidden, settings, iteration_multiplier):
    iterations = ITERATIONS[name] // 2 + 1
    assert_same(name, small_problem(1, samples, visible, hidden), iterations * iteration_multiplier, **settings)


@every_trainer
def test_machines_for_bits(name, iteration_multiplier):
    memory = assert_same(name, small_problem(1, 300, 20, 11, binary=True), ITERATIONS[name] * iteration_multiplier)
    assert name not in SEARCHES or memory.tally[0, 0] > 0


def test_scores_up_to_the_limits_and_past_them(iteration_multiplier):
    """Each member of a population is scored as it stands."""
    samples, hidden = np.random.default_rng(0).choice(np.array([-128, 127], np.int8), (1, 70, 6)), 5
    problem, trainer = Problem(samples, hidden, np.ones(1, np.int64)), load_trainer("genetic")
    largest = int(np.sqrt(shape_of(samples, hidden).max_norm))
    weights = [32639, 32640, -32896, -32897, largest, -largest, largest + 1, 2**31 - 1, -(2**31)]
    thresholds = [MAX_THRESHOLD, -MAX_THRESHOLD, MAX_THRESHOLD + 1, -(2**31)]
    members = np.zeros((len(weights) + len(thresholds) + 1, 6 * 6 + hidden), np.int32)
    members[range(len(weights)), 7] = weights
    members[len(weights) : -1, -2], members[len(weights) :, :36] = (
        thresholds,
        np.resize([1, -1, -1, 1, 1], 36) * (largest // 6),
    )
    past = [6, 7, 8, 11, 12]
    expected = [
        OUT_OF_BOUNDS if row in past else squared_error(samples[0], member[:36].reshape(6, 6), member[36:])
        for row, member in enumerate(members)
    ]
    for device in ("cpu", "cuda"):
        state = trainer.start(
            problem, trainer.Settings(iterations=1, **SETTINGS["genetic"] | {"population": len(members)})
        )
        state.memory.members[0] = members
        loop = devices.runner(trainer.advance, state, device, 1)
        loop.advance(0, 1)
        memory = loop.memory()
        kept = (memory.members[0] == members).all(1)
        assert kept.sum() >= len(members) - 2
        assert memory.scores[0, kept].tolist() == np.array(expected, object)[kept].tolist()


@pytest.mark.parametrize("binary", [False, True])
def test_the_objective_gives_the_cpus_numbers(binary, iteration_multiplier, monkeypatch):
    monkeypatch.setattr(candidates, "MAX_BLOCKS", 2)
    problem = small_problem(1, binary=binary)
    worth = problem.worth[0] if binary else None
    on_cpu, on_gpu = (VectorObjective(problem.samples[0], 5, worth, device, 1) for device in ("cpu", "cuda"))
    vectors = np.random.default_rng(0).normal(size=(5, on_cpu.size)) * [[1], [100], [1e9], [10], [3]]
    assert on_gpu(vectors).tolist() == on_cpu(vectors).tolist()


@pytest.mark.gpu
def test_runs_that_share_the_gpu_keep_their_bits(real_card):
    def train(job):
        name, seed = job
        return assert_same(name, small_problem(50, 600, 48, 24, seed), 300)

    with ThreadPoolExecutor(6) as pool:
        assert len(list(pool.map(train, [(name, seed) for name in SEARCHES for seed in (0, 0, 1)]))) == 9


def program_of(name, problem):
    trainer = load_trainer(name)
    state = trainer.start(problem, trainer.Settings(iterations=1, **SETTINGS[name]))
    return Program(trainer.advance, state, RTX_3070.shared_limit)


@pytest.mark.parametrize(
    ("name", "binary"), [*((name, False) for name in SETTINGS), ("genetic", True), ("annealing-fast", True)]
)
def test_compiles_for_the_papers_gpu(name, binary, no_card):
    program = program_of(name, small_problem(1, 8000, 48, 24 if binary else 48, binary=binary))
    assert program.compile(RTX_3070.compute_capability).startswith(b"\x7fELF")
    assert program.layout.shared_bytes <= RTX_3070.shared_limit


@pytest.mark.parametrize("capability", [(10, 0), (12, 0)])
def test_compiles_for_gpus_without_one_bit_products(capability, no_card):
    code = program_of("annealing", small_problem(1)).compile(capability)
    assert b"mma_bit_internal" in code  # the emulation that `gain.EMULATED_SLOWDOWN` allows for


def test_machine_code_is_cached_by_size_and_card(monkeypatch, tmp_path):
    compiled = []
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(Program, "compile", lambda *_: compiled.append(1) or bytes([len(compiled)]))
    cases = [(2, 70, 0, (8, 6)), (3, 70, 1, (8, 6)), (2, 71, 0, (8, 6)), (2, 70, 0, (9, 0)), (2, 70, 0, (8, 6))]
    codes = [program_of("annealing", small_problem(m, n, seed=seed)).machine_code(card) for m, n, seed, card in cases]
    assert codes == [b"\1", b"\1", b"\2", b"\3", b"\1"]
