"""The public objective, against plain NumPy, and in the hands of other libraries' optimisers."""

import multiprocessing
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import differential_evolution, minimize

from annealab.errors import AnnealabError
from annealab.kernels import candidates, posts
from annealab.objective import Objective, cifar10_patches
from oracles import small_problem, vector_error

SAMPLES = small_problem(1, 100).samples[0].view(np.uint8) ^ 128


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 200), st.integers(1, 50), st.integers(1, 30), st.integers(0, 1000))
def test_the_error_is_numpys_whatever_was_scored_before(count, visible, hidden, seed):
    rng = np.random.default_rng(seed)
    samples = rng.integers(0, 256, (count, visible), np.uint8)
    objective = Objective(samples, hidden)
    vectors = np.cumsum(rng.normal(size=(8, objective.size)) * rng.choice([0.05, 1, 10], (8, 1)), 0)
    vectors[rng.integers(8), 0] = 1000  # which needs one limb more
    assert objective(vectors).tolist() == [vector_error(samples, hidden, vector) for vector in vectors]


def test_any_kind_of_array_gives_the_same():
    objective = Objective(np.asfortranarray(SAMPLES), np.int64(5))
    rows = np.random.default_rng(0).integers(-9, 9, (3, objective.size))
    expected = [vector_error(SAMPLES, 5, row) for row in rows]
    frozen = np.broadcast_to(rows.astype(float), rows.shape)
    for form in (rows, rows.tolist(), list(rows), rows.astype(np.float32), np.asfortranarray(rows), frozen):
        assert list(objective(form)) == expected
        assert type(objective(form[0])) is float and objective(form[0]) == expected[0]
    assert objective(rows[:0]).shape == (0,)


def test_threads_and_copies_agree(monkeypatch):
    monkeypatch.setattr(candidates, "PRODUCTS_PER_THREAD", 1)
    objective = Objective(SAMPLES, 5, threads=3)
    vectors = np.random.default_rng(0).normal(0, 9, (200, objective.size))
    expected = [vector_error(SAMPLES, 5, vector) for vector in vectors]
    assert objective(vectors).tolist() == pickle.loads(pickle.dumps(objective))(vectors).tolist() == expected
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(objective, vectors)) == expected


@pytest.fixture
def shared(monkeypatch):
    """An objective whose threads share each candidate, some vectors, and their errors."""
    monkeypatch.setattr(candidates, "PRODUCTS_PER_PIECE", 1)
    rng = np.random.default_rng(0)
    samples = rng.integers(0, 256, (1001, 6), np.uint8)
    objective = Objective(samples, 5, threads=3)
    vectors = rng.normal(0, 9, (300, objective.size))
    return objective, vectors, [vector_error(samples, 5, vector) for vector in vectors]


def test_threads_that_share_a_candidate_agree_whoever_calls(shared):
    objective, vectors, expected = shared
    assert list(map(objective, vectors)) == objective(vectors).tolist() == expected
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(objective, vectors)) == expected
    assert 1e7 < objective(np.full(objective.size, 1e4)) < objective(np.full(objective.size, np.nan)) < np.inf


def test_assistants_take_their_pieces_and_leave(shared, monkeypatch):
    objective, vectors, expected = shared

    def wait_for_them(offered):
        while offered.any():
            objective._scoring._crew._summon()
            time.sleep(0.001)
        return -1

    monkeypatch.setattr(posts, "take_back", wait_for_them)
    assert objective(vectors[:20]).tolist() == expected[:20]
    assistants = objective._scoring._crew._assistants.values()
    for assistant in assistants:
        assistant.join(60)
    assert len(assistants) == 2 and not set(assistants) & set(threading.enumerate())


def test_an_interrupted_call_leaves_nothing_behind(shared, monkeypatch):
    objective, vectors, expected = shared

    def interrupt(*_):
        raise KeyboardInterrupt

    for index in range(100):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(candidates, "advance", interrupt)
            objective(vectors[-1])
        assert objective(vectors[index]) == expected[index]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_does_without_its_parents_assistants(shared):
    objective, vectors, expected = shared
    context = multiprocessing.get_context("fork")
    answers = context.Queue()
    objective(vectors)
    context.Process(target=lambda: answers.put(objective(vectors).tolist()), daemon=True).start()
    assert answers.get(timeout=60) == expected


@pytest.mark.parametrize("coordinate", [0, 30, -1])  # a weight, a bias and a threshold
def test_past_the_limits_the_error_is_finite_and_grows(coordinate):
    objective = Objective(SAMPLES, 5)
    vectors = np.zeros((7, objective.size))
    vectors[:, coordinate] = [1e4, -1e5, 2**24, 1e30, -1e300, np.inf, np.nan]
    errors = objective(vectors)
    assert np.isfinite(errors).all() and (np.diff(errors[:-1]) > 0).all()
    aligned = np.r_[np.full(36, 1114.0), np.full(5, 8191)]  # all outputs add up, at the very limit
    assert 4e7 < objective(aligned) == vector_error(SAMPLES, 5, aligned) < errors.min()


def by_pycma(objective, start):
    import cma

    return cma.fmin2(None, start, 3, {"maxfevals": 3000, "seed": 1, "verbose": -9}, parallel_objective=objective)[0]


def by_nevergrad(objective, start):
    import nevergrad as ng

    vector = ng.p.Array(init=start)
    vector.random_state.seed(0)
    return ng.optimizers.OnePlusOne(vector, budget=1000).minimize(objective).value


def by_powell(objective, start):
    return minimize(objective, start, method="Powell", options={"maxfev": 3000}).x


def by_evolution(objective, start):
    return differential_evolution(objective, [(-30, 30)] * len(start), maxiter=30, popsize=3, rng=0).x


@pytest.mark.parametrize("search", [by_pycma, by_nevergrad, by_powell, by_evolution])
def test_other_libraries_take_it_as_it_is(search):
    objective = Objective(SAMPLES, 2)
    start = np.random.default_rng(0).uniform(-0.5, 0.5, objective.size)
    assert vector_error(SAMPLES, 2, search(objective, start)) < 0.5 * objective(start)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Objective(SAMPLES / 255, 5), "must be uint8 .* not float64"),
        (lambda: Objective(SAMPLES[0], 5), r"of \(6,\)"),
        (lambda: Objective(SAMPLES[:0], 5), r"of \(0, 6\)"),
        (lambda: Objective(np.zeros((1, 4097), np.uint8), 5), "4,096 columns"),
        (lambda: Objective(SAMPLES, 0), "hidden must be a whole number from 1 to 1,024"),
        (lambda: Objective(SAMPLES, 2.5), "hidden must"),
        (lambda: Objective(SAMPLES, 5, "gpu"), "device must"),
        (lambda: Objective(SAMPLES, 5, threads=0), "threads must"),
        (lambda: Objective(SAMPLES, 5)(np.zeros((41, 3))), r"\(k, 41\), not \(41, 3\)"),
        (lambda: cifar10_patches(64), "position must be a whole number from 0 to 63"),
        (lambda: cifar10_patches(0, "val"), "one of train, validation, test"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(AnnealabError, match=message):
        call()


def test_patches_are_cut_from_the_papers_splits(monkeypatch, tmp_path):
    records = np.zeros((8003, 3073), np.uint8)
    records[7999:] = np.random.default_rng(0).integers(0, 256, (4, 3073))
    records.tofile(tmp_path / "batch")
    monkeypatch.setattr("annealab.objective.stored_files", lambda *_: [tmp_path / "batch"])
    expected = records[:, 1:].reshape(-1, 3, 32, 32)[:, :, 12:16, 20:24].transpose(0, 2, 3, 1).reshape(-1, 48)
    np.testing.assert_array_equal(cifar10_patches(29), expected[:8000], strict=True)
    np.testing.assert_array_equal(cifar10_patches(29, "validation"), expected[8000:], strict=True)


@pytest.mark.parametrize("population_factor", [1, 2])
def test_batch_of_columns_from_scipy_is_refused_and_works_transposed(population_factor):
    objective = Objective(np.random.default_rng(0).integers(0, 256, (200, 4), np.uint8), hidden=2)
    options = {"vectorized": True, "updating": "deferred", "popsize": population_factor, "maxiter": 5, "polish": False}
    bounds = [(-30, 30)] * objective.size
    with pytest.raises(Exception) as caught:
        differential_evolution(objective, bounds, **options, rng=0)
    assert "vectorized=True" in f"{caught.value} {caught.value.__cause__}"
    result = differential_evolution(lambda x: objective(x.T), bounds, **options, rng=0)
    assert result.fun == objective(result.x)
