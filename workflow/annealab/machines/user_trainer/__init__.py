"""Training with a user's `minimise` function.

The user's code never runs in one of annealab's own processes. A *worker* process imports the file, and forks a child
for each RBM. The child's objective sends each candidate to a *server*, which counts and scores it, and which kills the
child and its descendants at the budget or the time limit.

    trainer, training, server, launcher     run in annealab's processes
    worker, client, access_log, clock       run beside the user's code, and import only NumPy and psutil
"""
