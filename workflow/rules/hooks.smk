# What happens before the first job and after the last.

from snakemake.logging import logger

from annealab.hardware.gpus import KERNELS, require_gpu
from annealab.studies.compression.study import TITLES
from annealab.studies.folder import provenance, withdraw_outdated
from annealab.studies.progress import Progress
from annealab.studies.schedules.study import JAX

JAX_RULES = {"train_base", "tune_rate", "follow_schedules", "follow_own_schedule"}


def announce():
    """Say where training will run. On a cluster, only a job can tell whether it has a GPU."""
    on_gpu = {job.rule.name for job in workflow.dag.needrun_jobs() if job.resources.get("gpu")}
    if on_gpu and workflow.local_exec:
        require_gpu(JAX if on_gpu <= JAX_RULES else KERNELS)
    where = "the GPU" if on_gpu else "the CPU"
    rules_needed = {job.rule.name for job in workflow.dag.jobs}
    data = [TITLES[COMPRESSION.source]] * ("split" in rules_needed)
    data += list(SCHEDULES.experiments) * ("prepare" in rules_needed)
    logger.warning(f"annealab: {', '.join([f'budget {LAB.config.budget}', *data])}, training on {where}")


def builds_files():
    """Targets such as `accept` and `store` only look at the results."""
    return any(job.output for job in workflow.dag.needrun_jobs(exclude_finished=False))


def current_files():
    """Those that Snakemake has just found to be up to date."""
    return {Path(file) for job in workflow.dag.jobs if not workflow.dag.needrun(job) for file in job.products()}


def show_progress():
    """With --verbose, Snakemake's own lines stay."""
    progress = Progress({job.jobid: 1 + job.resources.get("effort", 0) for job in workflow.dag.needrun_jobs()})
    for handler in logger.handlers:
        if handler.name == "DefaultStreamHandler" and not workflow.output_settings.verbose:
            handler.filters.insert(0, progress)


def conclude():
    """Whatever the target, the report and the headline speak of all the parts that are there."""
    from annealab.studies.report import headline, write_overview  # it is slow to import

    if provenance(LAB.folder) and builds_files():
        write_overview(LAB.label)
        logger.warning(headline(LAB.folder))


def prepare_run():
    with plain_errors():
        announce()
        if builds_files():
            withdraw_outdated(LAB.folder, LAB.parts.values(), current_files(), LAB.is_stale)
    forced = workflow.dag_settings
    if (forced.forceall or forced.forcerun or forced.forcetargets) and not LAB.config.recompute:
        logger.warning("annealab: forced jobs reuse the store's results; to compute them, add --config recompute=true")
    show_progress()


def restrict_gpu_model(resources):
    """Remove `gpu_model` from the jobs that need no GPU. Slurm's plugin requests a GPU for every job that has one."""
    gpu_count, gpu_model = resources.get("gpu"), resources["gpu_model"]

    def get_gpu_model(wildcards, **arguments):
        if gpu_count.evaluate(wildcards, **arguments).value:
            return gpu_model.evaluate(wildcards, **arguments).value

    resources["gpu_model"] = get_gpu_model


for definition in workflow.modifier.rules:  # those of this workflow, also if it is a module
    if "gpu_model" in definition.resources:
        restrict_gpu_model(definition.resources)


if SCHEDULES.table_description and workflow.is_main_process:
    logger.warning(f"annealab: {SCHEDULES.table_description}")


onstart:
    prepare_run()


onsuccess:
    conclude()


if IS_MODULE:  # Snakemake ignores a module's handlers. The main Snakefile's own, if they follow, replace these.
    workflow._onstart, workflow._onsuccess = (lambda log: prepare_run()), (lambda log: conclude())
