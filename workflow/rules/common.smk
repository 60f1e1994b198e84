# Paths and helpers for all the rules.
#
# A rule with the script STAGE names a function in `params.code`. That takes `params.settings`, which are part of its
# key in the store, and the config values that `params.context` names, which are not.

import re
from dataclasses import asdict

from annealab.bpp import BENEATH, BPPS, LOWER_BPPS
from annealab.datasets.sources import SOURCES
from annealab.project import ROOT
from annealab.store.entries import code_of
from annealab.studies.compression import parts
from annealab.studies.compression.recording import PUBLISHED_SEARCHES
from annealab.studies.compression.runs import WHOLE, Run
from annealab.studies.compression.settings import BASELINE_NAMES
from annealab.studies.compression.study import SPLITS, STAGES
from annealab.studies.schedules.settings import is_own_table
from annealab.studies.schedules.study import ALL, Batch, effort_of, threads_for

COMPRESSION, SCHEDULES = LAB.compression, LAB.schedules
OUT = LAB.folder.as_posix()
WORK = f"{OUT}/work"
RUN = "{method}/{bpp}bpp/seed{seed}"
MODEL = "{method}-{bpp}bpp-seed{seed}.npz"
MARKER = LAB.history_marker()
# Snakemake formats these paths, and would take braces in the checkout's path for wildcards.
ENVIRONMENT = str(ROOT / "envs/annealab.yaml").replace("{", "{{").replace("}", "}}")
STAGE, ACTION = "../scripts/run_stage.py", "../scripts/run_action.py"
config["resolved"] = LAB.config.model_dump(include={"data_mirror", "images"}) | {
    "table": SCHEDULES.table,
    "folders": LAB.folders,
    "recompute_id": LAB.get_recompute_id(),
}


def one_of(values):
    """A wildcard's constraint."""
    return "|".join(re.escape(str(value)) for value in values) or "(?!)"


def in_results(files):
    return [f"{OUT}/{file}" for file in files]


def provenance_of(*names):
    """An input function: whole parts of the results, or an error that says why there can be none."""

    def files(wildcards):
        with plain_errors():
            return [f"{OUT}/data/{LAB.require(name).name}/provenance.json" for name in names]

    return files


def bpp_of(wildcards):
    return next(bpp for bpp in BPPS if bpp == float(wildcards.bpp))


def run_of(wildcards):
    return Run(wildcards.method, bpp_of(wildcards), int(wildcards.seed), getattr(wildcards, "share", WHOLE))


def batch_of(wildcards):
    return Batch(wildcards.data, wildcards.optimiser, wildcards.network, getattr(wildcards, "seed", ALL))


def gpus_for_batch(wildcards):
    return int(SCHEDULES.base(batch_of(wildcards))["device"] == "cuda")


def for_runs(pattern, runs):
    return [pattern.format(**run._asdict()) for run in runs]


def recordings_to_make(wildcards):
    if not RECORDABLE_RUNS:
        sys.exit("annealab: the target record needs methods.annealing or methods.genetic")
    return for_runs(rules.pack.output.recording, RECORDABLE_RUNS)


wildcard_constraints:
    bpp=one_of(BPPS),
    seed=rf"\d+|{ALL}",
    part=one_of(LAB.parts),
