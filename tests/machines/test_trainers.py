"""One suite over all trainers, and each against a NumPy version of its algorithm."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from annealab.kernels.devices import CpuRunner
from annealab.kernels.moves import ALPHA_BITS, mutate
from annealab.kernels.random import draw
from annealab.machines import training
from annealab.machines.fitting import fit
from annealab.machines.layers import errors_by_split, machine_error
from annealab.machines.stack import Machines
from annealab.machines.trainer import load_trainer
from annealab.machines.trainers.genetic import mating
from annealab.machines.training import Execution
from annealab.store import checkpoints
from oracles import SETTINGS, run, small_problem, squared_error

every_trainer = pytest.mark.parametrize("name", SETTINGS)
PROBLEM, HELD_OUT = small_problem(3), small_problem(3, seed=1).samples


def judge(machines):
    splits = (PROBLEM.samples, HELD_OUT)
    return errors_by_split(lambda machine, split: machine_error(machines, machine, splits[split][machine]), 3, 1)


def fitted(name, execution=None, judge=judge, **changes):
    trainer = load_trainer(name)
    settings = trainer.Settings(**{"iterations": 2000} | SETTINGS[name] | changes)
    return fit(trainer, PROBLEM, settings, judge, execution or Execution())


def assert_same(one, other):
    for left, right in zip(one, other, strict=True):
        np.testing.assert_array_equal(left, right)


@every_trainer
def test_threads_and_slices_do_not_change_the_bits(name):
    assert_same(run(name, PROBLEM, 300)[1], run(name, PROBLEM, 300, threads=2, cuts=[1, 7, 200])[1])


@every_trainer
def test_another_key_gives_another_model(name):
    other = PROBLEM._replace(keys=PROBLEM.keys + 10)
    assert (run(name, PROBLEM, 300)[1].weights != run(name, other, 300)[1].weights).any()


@every_trainer
def test_it_learns_and_keeps_its_best_state_on_validation(name):
    result = fitted(name)
    curve = result.curve()
    assert curve[-1]["iteration"] == 2000
    assert curve[-1]["best_validation_mse"] < 0.5 * HELD_OUT.var()
    assert judge(result.machines)[:, 1].mean() == curve[-1]["best_validation_mse"]
    assert curve[-1]["best_validation_mse"] <= min(point["validation_mse"] for point in curve)
    assert all(0 <= p["acceptance_rate"] <= 1 if "adam" not in name else p["acceptance_rate"] is None for p in curve)


@pytest.mark.parametrize("name", ["annealing", "genetic"])
def test_the_history_has_each_machines_exact_score_and_its_errors(name):
    history = fitted(name).history
    milestone = 10
    memory, machines = run(name, PROBLEM, int(history.iterations[milestone]))
    scores = [squared_error(*machine) for machine in zip(PROBLEM.samples, *machines, strict=True)]
    assert history.scores[milestone].tolist() == scores
    assert_same([history.accepted[milestone]], [memory.tally[:, 0]])
    assert_same([history.train_mse[milestone], history.validation_mse[milestone]], judge(machines).T)


@every_trainer
def test_an_interrupted_run_resumes_to_the_same_bits(name, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "PERIOD_SECONDS", 0)
    execution, calls = Execution(checkpoint=tmp_path / "checkpoint.npz"), []

    def interrupting(machines):
        calls.append(machines)
        if len(calls) == 12:
            raise KeyboardInterrupt
        return judge(machines)

    with pytest.raises(KeyboardInterrupt):
        fitted(name, execution, interrupting)
    resumed, unbroken = fitted(name, execution, interrupting), fitted(name)
    assert len(calls) == len(unbroken.points) + 1  # only the interrupted step was done twice
    assert_same(resumed.machines, unbroken.machines)
    assert resumed.curve() == unbroken.curve()
    assert_same(resumed.history._replace(seconds=0), unbroken.history._replace(seconds=0))
    assert resumed.history.is_valid(3)


def test_a_damaged_checkpoint_is_named_and_not_used(tmp_path, capsys):
    (tmp_path / "checkpoint.npz").write_bytes(b"PK\x03\x04 cut short")
    result = fitted("annealing", Execution(checkpoint=tmp_path / "checkpoint.npz"))
    assert "checkpoint.npz is damaged" in capsys.readouterr().out
    assert_same(result.machines, fitted("annealing").machines)


@pytest.fixture
def clock(monkeypatch):
    """On which an iteration takes a second."""
    clock, advance = SimpleNamespace(now=0), CpuRunner.advance

    def ticking(runner, first, last):
        clock.now += last - first
        return advance(runner, first, last)

    monkeypatch.setattr(training, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    monkeypatch.setattr(CpuRunner, "advance", ticking)
    return clock


@every_trainer
def test_a_run_fills_its_time_limit_and_can_be_replayed(name, clock):
    stopped = fitted(name, time_limit=500)
    reached = stopped.curve()[-1]["iteration"]
    assert 350 < reached <= clock.now <= 500
    replayed = fitted(name, stop_at=reached)
    assert_same(stopped.machines, replayed.machines)
    assert stopped.curve() == replayed.curve()


@pytest.mark.parametrize("name", ["annealing-fast", "adam"])
def test_a_schedule_ends_within_its_time_limit_and_a_resumed_run_keeps_it(name, clock, tmp_path):
    execution = Execution(checkpoint=tmp_path / "checkpoint.npz")
    timed = fitted(name, execution, time_limit=500)
    assert_same(timed.machines, fitted(name, iterations=timed.curve()[-1]["iteration"]).machines)
    assert fitted(name, execution, time_limit=100).curve() == timed.curve()
    assert fitted(name, time_limit=10**6).curve() == fitted(name).curve()


@every_trainer
@pytest.mark.parametrize("samples", [np.zeros((1, 9, 6), np.int8), np.full((1, 1, 6), 127, np.int8)])
def test_degenerate_samples_give_a_valid_machine(name, samples):
    assert run(name, PROBLEM._replace(samples=samples, keys=PROBLEM.keys[:1]), 200)[1].is_valid()


def test_a_wild_rate_gives_a_valid_machine():
    assert run("adam", PROBLEM, 2000, rate=10, variance=1e-4)[1].is_valid()


def begin(name, **changes):
    """One machine's start, and its error as a function of flat parameters."""
    problem, trainer = small_problem(1), load_trainer(name)
    state = trainer.start(problem, trainer.Settings(iterations=1, **SETTINGS[name] | changes))

    def error(flat):
        return squared_error(problem.samples[0], *(array[0] for array in Machines.from_flat(flat[None], 5)))

    def moved(flat, key):
        out = np.empty_like(flat)
        mutate(flat, state.rules.shape, state.rules.reach, key, out)
        return out

    return problem, state.memory, error, moved


def test_annealing_follows_the_paper():
    problem, memory, error, moved = begin("annealing")
    current, uphill = memory.parameters[0], 0
    for k in range(400):
        key = draw(1, k)
        candidate = moved(current, key)
        rise = (error(candidate) - error(current)) / (256**2 * problem.samples.size)
        if (draw(key, 3) % 2**32 + 1) / 2**32 <= min(1, math.exp(-rise / (20 / math.log(k + 2)))):
            current, uphill = candidate, uphill + (rise > 0)
    assert uphill > 20
    np.testing.assert_array_equal(run("annealing", problem, 400)[0].parameters[0], current)


def test_the_genetic_algorithm_follows_the_paper():
    problem, memory, error, moved = begin("genetic")
    members = memory.members[0].copy()
    for k in range(200):
        key, worst = draw(1, k), np.argmax([error(member) for member in members])
        if error(mutant := moved(members[worst], key)) < error(members[worst]):
            members[worst] = mutant
        a, b, alpha = mating(key, 3, round(0.8 * 2**ALPHA_BITS))
        child = np.floor(members[a] + alpha / 2**ALPHA_BITS * (members[b] - members[a]) + 0.5).astype(np.int32)
        worst = np.argmax([error(member) for member in members])
        if error(child) < error(members[worst]):
            members[worst] = child
    np.testing.assert_array_equal(run("genetic", problem, 200)[0].members[0], members)


def numpy_adam(name, problem, steps, gradient):
    """Textbook Adam in float64, on the same batches."""
    trainer = load_trainer(name)
    memory = trainer.start(problem, trainer.Settings(iterations=1, **SETTINGS[name])).memory
    values = [stack[0, 0].astype(float) for stack in getattr(memory, "parameters", memory)]
    moments = [np.zeros((2, *value.shape)) for value in values]
    for step in range(steps):
        key = draw(1, step)
        rows = [draw(draw(key, 0), row) % 2**32 * problem.samples.shape[1] >> 32 for row in range(10)]
        ascents = gradient(problem.samples[0, rows] / 64, key, step, *values)
        for value, (first, second), ascent in zip(values, moments, ascents, strict=True):
            first += 0.1 * (ascent - first)
            second += 0.001 * (ascent**2 - second)
            corrected = first / (1 - 0.9 ** (step + 1)) / (np.sqrt(second / (1 - 0.999 ** (step + 1))) + 1e-8)
            value += 0.01 * (1 - step / steps) * corrected
    return values


@pytest.mark.parametrize(("binary", "gibbs_steps", "persistent"), [(0, 1, 0), (1, 1, 0), (0, 3, 0), (0, 1, 1)])
@pytest.mark.parametrize(("visible", "hidden"), [(6, 5), (48, 24)])
def test_contrastive_divergence_matches_numpy(binary, gibbs_steps, persistent, visible, hidden):
    problem, chain = small_problem(1, 70, visible, hidden, binary=bool(binary)), []

    def gradient(data, key, step, weights, visible_bias, hidden_bias):
        def up(values):
            return np.tanh((values @ weights.T + hidden_bias) / (1 if binary else 0.5))

        def sample(means, stream):
            noise = [draw(draw(key, stream), index) / 2**63 for index in range(means.size)]
            chain[:] = [np.where(np.reshape(noise, means.shape) < means, 1, -1)]

        if not persistent or step == 0:
            sample(up(data), 1)
        for gibbs_step in range(gibbs_steps):
            dream = chain[0] @ weights + visible_bias
            dream = np.tanh(dream) if binary else dream
            sample(up(dream), 2 + gibbs_step)
        return (
            (up(data).T @ data - up(dream).T @ dream) / 10,
            (data - dream).mean(0),
            (up(data) - up(dream)).mean(0),
        )

    expected = numpy_adam("adam", problem, 8, gradient)
    memory, _ = run("adam", problem, 8, gibbs_steps=gibbs_steps, persistent=bool(persistent))
    for stack, value in zip(memory.parameters, expected, strict=True):
        np.testing.assert_allclose(stack[0, 0], value, atol=1e-4)  # a hundredth of one step


def test_the_reconstruction_gradient_matches_numpy():
    def gradient(data, key, step, weights, visible_bias, hidden_bias):
        activations = data @ weights.T + hidden_bias
        width, signs = 0.3 * np.abs(activations).mean(0), np.sign(activations)
        errors = data - signs @ weights - visible_bias
        back = errors @ weights.T * (1 - np.tanh(activations / width) ** 2) / width
        return (signs.T @ errors + back.T @ data) / 10, errors.mean(0), back.mean(0)

    problem = small_problem(1, 70, 20, 17)
    expected = numpy_adam("adam-reconstruction", problem, 3, gradient)
    for stack, value in zip(run("adam-reconstruction", problem, 3)[0], expected, strict=True):
        np.testing.assert_allclose(stack[0, 0], value, atol=1e-3)
