"""Snakemake hands `sys.executable` to a shell without quotes."""

import os
import shlex
import sys


def make_python_callable() -> None:
    """If its path has a space or the like, call it by its bare name, which the shell then finds first."""
    if shlex.quote(sys.executable) != sys.executable:
        folder, sys.executable = os.path.split(sys.executable)
        os.environ["PATH"] = os.pathsep.join([folder, os.environ.get("PATH", os.defpath)])
