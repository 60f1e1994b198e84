"""Projects in temporary folders, each with its own copy of the code, in which tests run Snakemake."""

import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[2]
AWKWARD_NAME = 'Zoë\'s "lab" {old} (2)'
FIELDS = ("input", "output", "wildcards", "resources")


class Project:
    def __init__(self, folder):
        self.folder, self.config = folder, ["--configfile", "tiny.yaml"]

    def __truediv__(self, name):
        return self.folder / name

    def command(self, *words):
        return [sys.executable, "-m", "snakemake", *words, *self.config]

    def run(self, *words, fails=False, **options):
        """Returns all that it printed."""
        options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run(self.command(*words), cwd=self.folder, capture_output=True, text=True, **options)
        assert (result.returncode != 0) == fails, result.stderr
        return result.stdout + result.stderr

    def entries(self):
        """Each result in the store, told from a recomputed one by its recipe's inode and date."""
        recipes = (self / "results/store").glob("*/*/recipe.json")
        return {(path, path.stat().st_ino, path.stat().st_mtime_ns) for path in recipes}

    def computed(self, *words, **options):
        """Run, and count what was computed: by stage, and for a model by its method too."""
        before = self.entries()
        self.output = self.run(*words, **options)
        recipes = [json.loads(path.read_text()) for path, *_ in self.entries() - before]
        return Counter(" ".join([r["stage"], *re.findall(r"method=(\S+)", r["name"])]) for r in recipes)

    def jobs(self, *words):
        """Those of a dry run: each one's rule, and the words of its fields, such as input and output."""
        blocks = re.findall(r"^(?:local)?rule (\w+):\n((?:    .*\n)+)", self.run("--dry-run", *words), re.M)
        fields = [dict(re.findall(r"    (\w+): (.*)", text)) for _, text in blocks]
        return [
            SimpleNamespace(rule=rule, **{name: each.get(name, "").split(", ") for name in FIELDS})
            for (rule, _), each in zip(blocks, fields, strict=True)
        ]

    def edit(self, name, old, new):
        text = (self / name).read_text()
        assert old in text
        (self / name).write_text(text.replace(old, new))

    def table(self):
        return (self / "results/demo/compression.csv").read_text()


def new_project(folder):
    for name in ("workflow", "profiles", "envs"):
        shutil.copytree(ROOT / name, folder / name)  # with the bytecode, which each job would compile otherwise
    for path in (ROOT / "Snakefile", ROOT / "config.yaml", Path(__file__).with_name("tiny.yaml")):
        shutil.copy(path, folder)
    return Project(folder)


@pytest.fixture
def fresh(tmp_path):
    return new_project(tmp_path / AWKWARD_NAME)


@pytest.fixture
def shipped(fresh):
    """With the shipped config alone, for dry runs."""
    fresh.config = []
    return fresh


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("built") / "lab")
    project.run()
    project.run("accept")
    return project


@pytest.fixture
def project(built, tmp_path):
    """A copy of a finished run, in another folder and with new dates."""
    return Project(shutil.copytree(built.folder, tmp_path / AWKWARD_NAME, copy_function=shutil.copy))
