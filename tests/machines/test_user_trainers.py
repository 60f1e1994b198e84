"""Training with a user's file, outside the workflow."""

import numpy as np
import pytest

from annealab.errors import AnnealabError
from annealab.machines.training import Execution, Fit, milestones
from annealab.machines.user_trainer.trainer import find_trainer
from oracles import logistic_error, small_problem, squared_error
from user_files import CLIMB, PROBLEM, train


def test_each_milestone_has_the_best_of_exactly_so_many_evaluations(write_file):
    file = write_file("""
        import numpy as np

        def minimise(objective, start, rng):
            candidates = np.random.default_rng(0).integers(-20, 20, (1000, objective.size))
            for first in range(0, 1000, 7):
                try:
                    objective(candidates[first : first + 7])
                except Exception:
                    pass
    """)
    history = train(file).history
    candidates = np.random.default_rng(0).integers(-20, 20, (1000, 41))
    scores = [
        [squared_error(x, 256 * c[:36].reshape(6, 6), 256**2 * c[36:]) for x in PROBLEM.samples] for c in candidates
    ]
    assert history.iterations.tolist() == milestones(300)
    np.testing.assert_array_equal(history.scores, np.minimum.accumulate(scores)[history.iterations - 1])


def test_the_model_is_the_best_on_validation(write_file):
    seen = []

    def judge(machines):
        seen.append(machines.weights.copy())
        return np.full((3, 2), abs(len(seen) - 10.0))

    kept = train(write_file(CLIMB), judge=judge).machines.weights
    assert (kept == seen[9]).all() and (kept != seen[-1]).any()


def test_an_upper_layer_has_the_logistic_error(write_file):
    problem = small_problem(1, binary=True)
    result = train(write_file(CLIMB), problem, judge=lambda machines: np.zeros((1, 2)) - np.abs(machines.weights).sum())
    first, last = result.history.scores[[0, result.history.kept_milestones()[0]], 0]
    expected = logistic_error(problem.samples[0], *(array[0] for array in result.machines), problem.worth[0])
    assert last == pytest.approx(expected, rel=0.05) and last < 0.7 * first


def test_processes_give_the_bits_of_one_even_from_global_generators(write_file):
    file = write_file("""
        import random
        import numpy as np

        OFFSET = np.random.rand()

        def minimise(objective, start, rng):
            start += OFFSET + hash("text") % 7
            objective(start + random.random() * np.random.randn(300, objective.size) + rng.random())
    """)
    shared = train(file, execution=Execution(threads=2))
    assert not shared.notes
    np.testing.assert_array_equal(shared.machines.weights, train(file).machines.weights)
    assert len({weights.tobytes() for weights in shared.machines.weights}) == 3


def test_a_rerun_trains_only_the_machines_that_are_missing(write_file, tmp_path):
    log = tmp_path / "calls"
    file = write_file(CLIMB.replace("    while", f"    print(file=open({str(log)!r}, 'a'), flush=True)\n    while"))
    execution = Execution(checkpoint=tmp_path / "checkpoint.npz")
    whole = train(file, execution=execution)
    log.unlink()
    (tmp_path / "checkpoint.1.npz").write_bytes(b"cut short")
    np.testing.assert_array_equal(train(file, execution=execution).history.scores, whole.history.scores)
    assert log.read_text() == "\n"


def test_an_early_end_is_on_record_and_its_answer_counts(write_file):
    file = write_file("""
        def minimise(objective, start, rng):
            objective([start + 100] * 9)
            return start
    """)
    result = train(file)
    assert result.points[-1].iteration == 10 and np.abs(result.machines.weights).max() <= 128


def test_stop_at_ends_run(write_file):
    assert train(write_file(CLIMB), stop_at=50).points[-1].iteration == 50


def test_slow_start_does_not_shrink_schedule_far_below_time_limit(write_file, monkeypatch):
    def simulate_fit(trainer, problem, settings, judge, execution):
        return Fit(None, [], None, elapsed=90 + 3 * settings.iterations)

    monkeypatch.setattr("annealab.machines.user_trainer.training.fit_user_trainer", simulate_fit)
    file = write_file("def minimise(objective, start, rng, iterations): pass")
    assert 0.5 * 3000 < train(file, iterations=10**6, time_limit=3000).elapsed < 3000


def test_state_does_not_reach_next_call(write_file):
    write_file("COUNTS = []", "helper.py")
    file = write_file("""
        import helper

        def minimise(objective, start, rng, options, history=[]):
            assert (options, history, helper.COUNTS) == ({"sigma": 1}, [], [])
            options.clear(), history.append(1), helper.COUNTS.append(1)
            objective(start)
    """)
    assert train(file, options={"sigma": 1}).points[-1].iteration == 1


def test_file_opened_at_import_starts_at_its_beginning_in_each_call(write_file):
    write_file("1.5", "sigma.txt")
    file = write_file("""
        FILE = open(__file__.replace("mine.py", "sigma.txt"))

        def minimise(objective, start, rng):
            objective(start * float(FILE.read()))
    """)
    assert train(file).points[-1].iteration == 1


@pytest.mark.parametrize("answer", ["x.tolist()", "x[None]", "(x, 'more')", "type('Result', (), {'x': x})"])
def test_returned_vector_counts_in_any_form(write_file, answer):
    source = "def minimise(objective, start, rng):\n    objective(start + 200)\n    x = 0 * start\n    return {}"
    result = train(write_file(source.format(answer)))
    assert (result.points[-1].iteration, result.notes, result.machines.weights.any()) == (2, (), False)


@pytest.mark.parametrize(
    ("header", "body", "note"),
    [
        ("", "objective(start + np.random.default_rng().normal(size=(9, objective.size)))", "not reproducible"),
        ("RNG = np.random.default_rng()", "objective(start + RNG.normal(size=objective.size))", "not reproducible"),
        ("", "objective([start, start * np.nan])", "3 of 6 candidates held a NaN"),
        ("", "objective(start); return start[1:]", "the returned array has the shape (40,)"),
    ],
)
def test_doubtful_run_gets_note(write_file, header, body, note):
    (actual,) = train(
        write_file(f"import numpy as np\n{header}\ndef minimise(objective, start, rng):\n    {body}")
    ).notes
    assert actual.startswith(note)


@pytest.mark.parametrize(
    ("parameters", "told"), [("", False), ("iterations", True), ("*, iterations=5", True), ("**settings", True)]
)
def test_the_budget_is_passed_to_a_function_that_takes_it(write_file, parameters, told):
    file = write_file(f"""
        def minimise(objective, start, rng, {parameters}):
            objective([start] * locals().get("settings", locals()).get("iterations", 1))
    """)
    assert train(file, iterations=9).points[-1].iteration == (9 if told else 1)


def test_settings_that_arrive_as_text_get_their_types(write_file):
    file = write_file("def minimise(objective, start, rng, count: int, name: str, **settings): pass")
    given = {"count": 1e3, "name": "12", "a": ".5", "b": "true", "c": "007", "d": "Rank", "e": "-3", "f": [1, 2]}
    parsed = find_trainer(str(file), ["."]).Settings.parse({"iterations": "5"} | given).model_extra
    assert repr(parsed) == repr(given | {"count": 1000, "a": 0.5, "b": True, "e": -3})


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("def minimize(objective, start, rng): pass", {}, r"must define minimise\(objective, start, rng"),
        ("def minimise(objective): pass", {}, "must define"),
        ("def minimise(:", {}, r'mine.py", line 1(?s:.*)SyntaxError'),
        ("\nimport no_such_thing", {}, r'mine.py", line 2(?s:.*)No module named'),
        ("def minimise(f, x, rng): pass", {}, "before it called the objective"),
        ("def minimise(f, x, rng, sigma): pass", {}, "missing a required argument: 'sigma'"),
        ("def minimise(f, x, rng): f(x[1:])", {}, r"in minimise(?s:.*)not \(40,\)"),
        ("def minimise(f, x, rng): raise SystemExit(3)", {}, "SystemExit: 3"),
        ("def minimise(f, x, rng): __import__('os')._exit(4)", {}, "ended with exit code 4"),
        ("import os; os._exit(5)", {}, "importing it ended Python with exit code 5"),
        ("def minimise(f, x, rng): f([x * float('nan')] * 5)", {}, "none of the 5 candidates is valid: 5 hold a NaN"),
        ("def minimise(f, x, rng): f(x + 1e6)", {}, "1 are past the limits"),
        ("def minimise(f, x, rng): f(rng.random((41, 41)).T)", {}, "vectorized=True"),
        (CLIMB, {"stepp": 1}, "unexpected keyword argument 'stepp'"),
        (CLIMB, {"population": 2.5}, "population must be a whole number"),
        (CLIMB, {"step": float("inf")}, "step.* finite"),
    ],
)
def test_faults_are_named(write_file, text, settings, message):
    with pytest.raises(AnnealabError, match=message):
        train(write_file(text), **settings)


def test_an_error_in_a_worker_has_the_users_frames_alone(write_file):
    write_file("def divide():\n    return 1 / 0", "helper.py")
    file = write_file("from helper import divide\ndef minimise(objective, start, rng):\n    divide()")
    with pytest.raises(AnnealabError, match="ZeroDivisionError") as raised:
        train(file, execution=Execution(threads=2))
    frames = [line.split('"')[1] for line in str(raised.value).splitlines() if line.startswith("  File")]
    assert frames == [str(file), str(file.with_name("helper.py"))]


def test_an_edit_during_the_run_is_not_stored_as_the_old_code(write_file):
    file = write_file(CLIMB)
    planned_source = find_trainer(str(file), ["."]).source
    write_file(CLIMB.replace("2.0", "3.0"))
    with pytest.raises(AnnealabError, match="has changed since this run began"):
        find_trainer(str(file), ["."], planned_source)
