"""Train with a user's file, outside the workflow."""

from annealab.machines.fitting import fit
from annealab.machines.layers import errors_by_split, machine_error
from annealab.machines.training import Execution
from annealab.machines.user_trainer.trainer import find_trainer
from oracles import small_problem

PROBLEM = small_problem(3)
CLIMB = """
def minimise(objective, start, rng, step=2.0, population: int = 7):
    while True:
        candidates = start + step * rng.standard_normal((population, objective.size))
        start = candidates[objective(candidates).argmin()]
"""


def train(file, problem=PROBLEM, execution=Execution(), judge=None, **settings):  # noqa: B008
    def compute_training_errors(machines):
        return errors_by_split(lambda m, _: machine_error(machines, m, problem.samples[m]), len(problem.keys), 1)

    trainer = find_trainer(file.name, [str(file.parent)])
    checked = trainer.Settings.parse({"iterations": 300} | settings)
    return fit(trainer, problem, checked, judge or compute_training_errors, execution)
