"""Prints what a few short runs end with, which must be the same on every processor."""

import hashlib

from oracles import run, small_problem

for name in ("annealing", "annealing-fast", "adam"):
    print(hashlib.sha256(run(name, small_problem(2, 150, 21, 19), 200)[1].weights.tobytes()).hexdigest())
print(run("genetic", small_problem(1, 70, 5, 3), 50, start_width=500, weight_width=200)[0].scores)  # every limb
print(run("annealing", small_problem(1, binary=True), 50)[0].score)
