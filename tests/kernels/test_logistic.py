"""The error of a machine for bits, and the scorer in floats, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annealab.errors import AnnealabError
from annealab.kernels.logistic import MAX_FIELD
from annealab.kernels.objective import OUT_OF_BOUNDS
from annealab.kernels.random import draw
from annealab.machines.stack import Machines
from annealab.machines.trainer import load_trainer
from oracles import SEARCHES, SETTINGS, logistic_error, run, small_problem, squared_error


def scored(name, problem, members, **changes):
    """The scores of flat machines, as members of a population. One iteration replaces at most one of them."""
    trainer, still = load_trainer(name), {"weight_width": 2 / 256, "bias_width": 0, "threshold_width": 0}
    chosen = SETTINGS[name] | still | {"population": len(members) + 1} | changes
    state = trainer.start(problem, trainer.Settings(iterations=1, **chosen))
    state.memory.members[0] = [*members, np.full_like(members[0], 2**30)]  # the worst, which takes the mutation
    memory, work = (type(tree)(*map(first_row, tree)) for tree in state[:2])
    trainer.advance(memory, work, state.rules, 0, 1)
    kept = (memory.members[:-1] == members).all(1)
    assert kept.sum() >= len(members) - 1
    return {row: score for row, score in enumerate(memory.scores[:-1].tolist()) if kept[row]}


def first_row(tree):
    return type(tree)(*map(first_row, tree)) if isinstance(tree, tuple) else tree[0]


def machine(flat, hidden):
    return [array[0] for array in Machines.from_flat(np.asarray(flat)[None], hidden)]


def random_members(problem, reach, seed=0):
    size = (problem.hidden + 1) * problem.samples.shape[2] + problem.hidden
    return 8 * np.random.default_rng(seed).integers(-reach // 8, reach // 8, (3, size), np.int32)


def quartic(field):
    return np.sign(field) * (1 - np.maximum(1 - np.abs(field) / 3.46, 0) ** 4)


def test_the_quartic_is_near_tanh():
    fields = np.linspace(-9, 9, 2000)
    assert np.abs(quartic(fields) - np.tanh(fields)).max() < 0.02


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(30, 300), st.integers(1, 63), st.integers(1, 24), st.sampled_from([100, 2000, 9000]))
def test_the_score_is_the_error_through_a_logistic_function(samples, visible, hidden, reach):
    problem = small_problem(1, samples, visible, hidden, binary=True)
    members = random_members(problem, reach)
    for row, score in scored("genetic", problem, members).items():
        arguments = problem.samples[0], *machine(members[row], hidden), problem.worth[0]
        assert score == pytest.approx(logistic_error(*arguments, quartic), rel=0.005)
        assert score == pytest.approx(logistic_error(*arguments), rel=0.04)


def test_a_field_past_16_bits_is_out_of_bounds():
    problem = small_problem(1, 40, 3, 2, binary=True)
    members = np.zeros((2, 11), np.int32)
    members[:, 0], members[:, 3] = 8 * 20000, [8 * (20000 - MAX_FIELD), 8 * (19999 - MAX_FIELD)]
    members = np.vstack([members, members[1]])
    scores = scored("genetic", problem, members)
    assert scores[0] == pytest.approx(
        logistic_error(problem.samples[0], *machine(members[0], 2), problem.worth[0]), 0.01
    )
    assert scores.get(2, scores.get(1)) == OUT_OF_BOUNDS


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(1, 200), st.integers(1, 63), st.integers(1, 24))
def test_unit_moves_keep_exactly_the_scorers_score(samples, visible, hidden):
    problem = small_problem(1, samples, visible, hidden, binary=True)
    memory, (weights, thresholds) = run("annealing-fast", problem, 3000, cuts=[700], decay=0)
    flat = np.append(weights, thresholds)
    assert memory.tally[0, 0] > 100
    assert set(scored("genetic", problem, np.array([flat, flat])).values()) == {memory.score[0, 0]}


@pytest.mark.parametrize("name", SETTINGS)
def test_every_trainer_learns_bits_and_keeps_them_over_slices(name):
    problem = small_problem(2, 200, 12, 4, binary=True)
    _, machines = run(name, problem, 3000, threads=2, cuts=[1, 900])
    np.testing.assert_array_equal(machines.weights, run(name, problem, 3000)[1].weights)
    errors = [
        logistic_error(problem.samples[0], w, machines.thresholds[0], problem.worth[0])
        for w in (machines.weights[0], 0 * machines.weights[0])
    ]
    assert errors[0] < 0.6 * errors[1]
    assert name not in SEARCHES or machines.is_valid()


def test_a_machine_too_large_for_the_tables_is_refused():
    with pytest.raises(AnnealabError, match="63 bits and 24 units"):
        run("annealing", small_problem(1, 9, 6, 25, binary=True), 1)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("batch", [None, 16])
@pytest.mark.parametrize("units", ["hard", "soft", "sampled"])
def test_other_readings_match_numpy(units, batch, binary):
    problem, key = small_problem(1, 70, 9, 5, binary=binary), draw(draw(1, 0), 5)
    members, samples = random_members(problem, 9000), problem.samples[0].astype(float)
    if batch:
        samples = samples[[draw(draw(key, 0), row) % 2**32 * 70 >> 32 for row in range(batch)]]
    noise = np.reshape([draw(draw(key, 1), index) / 2**63 for index in range(5 * len(samples))], (-1, 5))
    for row, score in scored("genetic-loose", problem, members, units=units, batch=batch, variance=0.5).items():
        weights, thresholds = (array / 256 for array in machine(members[row], 5))
        means = np.tanh((samples @ weights[:-1].T + thresholds) / 64**2 / 0.5)
        states = {"hard": np.sign(means), "soft": means, "sampled": np.sign(means - noise)}[units]
        outputs = states @ weights[:-1] + weights[-1]
        errors = (
            (samples - 64 * np.tanh(outputs / 16)) ** 2 * problem.worth / 32 if binary else (samples - outputs) ** 2
        )
        assert score / 4 == pytest.approx(errors.sum(), rel=1e-3)


def test_hard_units_on_all_samples_are_the_exact_objective():
    problem = small_problem(1)
    memory, (weights, thresholds) = run("genetic-loose", problem, 200, units="hard", batch=None)
    assert memory.scores.min() / 4 == pytest.approx(
        squared_error(problem.samples[0], weights[0], thresholds[0]) / 256**2, 1e-3
    )
