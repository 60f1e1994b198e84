"""Train a network with a user's `minimise`: one call for each RBM, as many at a time as there are cores."""

import math
import uuid
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from annealab.machines.stack import Machines
from annealab.machines.trainer import Problem, TrainerSettings
from annealab.machines.training import Execution, Fit, Judge, Record, stops
from annealab.machines.user_trainer.launcher import Worker
from annealab.machines.user_trainer.server import ObjectiveServer, Task, Trace
from annealab.machines.user_trainer.trainer import UserTrainer
from annealab.store.checkpoints import Checkpoint
from annealab.store.dependencies import Dependencies, append_to_log

REPLAY = -1  # the index of the call that repeats the first RBM's, to test whether the run is reproducible
REPLAY_FRACTION, MIN_REPLAY_EVALUATIONS = 1 / 32, 300  # the fraction is of the evaluations of all RBMs

_workers: dict[str, Worker] = {}  # this process's, by the identifier of its fit


def _close_workers() -> None:
    while _workers:
        _workers.popitem()[1].close()


def _run_call(
    index: int, fit_id: str, task: Task, samples: np.ndarray, bit_weights: np.ndarray | None, key: int
) -> tuple[int, Trace, Dependencies]:
    server = ObjectiveServer(task, samples, bit_weights, key)
    if index == REPLAY:
        with Worker(task.file) as worker:  # a new one, since the import can draw random numbers too
            return index, server.run_call(worker), server.dependencies
    if fit_id not in _workers:
        _close_workers()
        _workers[fit_id] = Worker(task.file)
    return index, server.run_call(_workers[fit_id]), server.dependencies


def _collect_traces(task: Task, problem: Problem, process_count: int, execution: Execution) -> dict[int, Trace]:
    """Return the trace of each RBM and of the replay. Each is saved, so that a rerun continues with the others."""
    rbm_count, path, fit_id = len(problem.keys), execution.checkpoint, uuid.uuid4().hex
    replay_length = max(
        MIN_REPLAY_EVALUATIONS, REPLAY_FRACTION * rbm_count * task.evaluation_steps[-1], task.evaluation_steps[0]
    )
    replay_task = replace(task, evaluation_steps=[count for count in task.evaluation_steps if count <= replay_length])
    tasks = dict.fromkeys(range(rbm_count), task) | {REPLAY: replay_task}
    checkpoints = {index: Checkpoint(path and path.with_suffix(f".{index}.npz")) for index in tasks}
    traces = {index: Trace(**saved) for index in tasks if (saved := checkpoints[index].load())}

    def get_rbm_data(rbm: int) -> tuple[np.ndarray, np.ndarray | None, int]:
        return problem.samples[rbm], None if problem.worth is None else problem.worth[rbm], int(problem.keys[rbm])

    missing = [index for index in tasks if index not in traces]
    calls = [delayed(_run_call)(index, fit_id, tasks[index], *get_rbm_data(max(index, 0))) for index in missing]
    parallel = Parallel(process_count, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    try:
        with execution.progress(len(tasks), len(traces)) as progress_bar:
            for index, trace, dependencies in parallel(calls):
                if path:
                    append_to_log(path.parent, dependencies)
                checkpoints[index].save_if_due(trace._asdict, finished=True)
                traces[index] = trace
                progress_bar.update()
    finally:
        _close_workers()
    return traces


def _list_notes(traces: list[Trace], replay: Trace) -> Iterator[str]:
    """Yield what a reader of the result must know."""
    first, repeated = (dict(zip(trace.evaluations, trace.checksums, strict=True)) for trace in (traces[0], replay))
    if any(first[count] != repeated[count] for count in first.keys() & repeated.keys()):
        yield "not reproducible: a second run from the same seed proposed other candidates"
    if nonfinite_count := sum(int(trace.nonfinite_count) for trace in traces):
        total = sum(int(trace.evaluations[-1]) for trace in traces)
        yield f"{nonfinite_count:,} of {total:,} candidates held a NaN or an infinity"
    if note := next((str(trace.note) for trace in traces if trace.note), ""):
        yield note


def fit_user_trainer(
    trainer: UserTrainer, problem: Problem, settings: TrainerSettings, judge: Judge, execution: Execution
) -> Fit:
    """Train like `training.fit_kernel`. An RBM whose call returns early keeps its last state."""
    rbm_count = len(problem.keys)
    process_count = min(execution.threads, rbm_count) if execution.device == "cpu" else 1
    round_count = math.ceil(rbm_count / process_count)
    arguments = {**(settings.model_extra or {}), **({"iterations": settings.iterations} if trainer.scheduled else {})}
    time_limit = (settings.time_limit or math.inf) / round_count
    task = Task(trainer.file, arguments, problem.hidden, execution.device, stops(settings), time_limit)
    traces_by_index = _collect_traces(task, problem, process_count, execution)
    traces = [traces_by_index[rbm] for rbm in range(rbm_count)]

    parameters, scores, evaluations, seconds = (
        np.stack([getattr(trace, field) for trace in traces], 1)
        for field in ("parameters", "scores", "evaluations", "seconds")
    )
    record = Record(Machines.from_flat(parameters[0], problem.hidden))
    for row, evaluation_count in enumerate(evaluations.max(1).tolist()):
        if evaluation_count > record.iteration:
            record.iteration, record.seconds = evaluation_count, float(seconds[row].sum())
            machines = Machines.from_flat(parameters[row], problem.hidden)
            record.note(machines, judge(machines), scores[row], np.zeros((rbm_count, 2), np.int64))
    elapsed = round_count * float(np.mean([trace.elapsed for trace in traces]))
    return Fit(record.best, record.points, record.history, elapsed, tuple(_list_notes(traces, traces_by_index[REPLAY])))
