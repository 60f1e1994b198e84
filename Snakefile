# annealab: both studies, from the download to the report. config.yaml has the settings.

import sys

from snakemake.utils import min_version

min_version("9.27")
sys.path.insert(0, str(Path(workflow.snakefile).parent / "workflow"))

from annealab.errors import AnnealabError, plain_errors
from annealab.shell import make_python_callable
from annealab.studies.config import MODULE_KEY
from annealab.studies.config_files import command_line
from annealab.studies.lab import Lab

IS_MODULE = not workflow.modifier.is_main_snakefile()
CONFIG_FILES = [] if IS_MODULE else [str(file) for file in workflow.overwrite_configfiles]
with plain_errors():
    if IS_MODULE:
        if workflow.modifier.modify_path("results/store") != "results/store":
            raise AnnealabError("a module cannot have a prefix, since its jobs write to results/; set label instead")
        OVERRIDES, config = {**config, MODULE_KEY: True}, {}
    else:
        GIVEN = workflow.config_settings
        OVERRIDES = command_line(CONFIG_FILES, GIVEN.config_args, GIVEN.config, sys.argv)
    LAB = Lab(OVERRIDES, CONFIG_FILES)
make_python_callable()
if workflow.is_main_process and not workflow.output_settings.dryrun:
    LAB.take_turn()


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/compression.smk"
include: "workflow/rules/recordings.smk"
include: "workflow/rules/claims.smk"
include: "workflow/rules/tuning.smk"
include: "workflow/rules/gpu.smk"
include: "workflow/rules/schedules.smk"
include: "workflow/rules/results.smk"
include: "workflow/rules/targets.smk"


rule all:
    default_target: True
    input:
        rules.report.input,
    localrule: True


include: "workflow/rules/hooks.smk"
