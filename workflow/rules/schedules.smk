BASE = f"{WORK}/schedules/train_base/{{data}}/{{optimiser}}/network-{{network}}"
TUNED = f"{WORK}/schedules/tune_rate/{{data}}/{{optimiser}}/network-{{network}}"
FOLLOWED = f"{WORK}/schedules/follow_schedules/{{data}}/{{optimiser}}/network-{{network}}/seed-{{seed}}"
OWN = f"{WORK}/schedules/follow_own_schedule/{{schedule}}/{{data}}/{{optimiser}}/network-{{network}}/seed-{{seed}}"


# Runs at the constant rate, which fix each network's target.
rule train_base:
    input:
        train=rules.prepare.output.train,
        held_out=rules.prepare.output.test,
    output:
        curves=f"{BASE}/curves.npz",
        recipe=f"{BASE}/recipe.json",
    log:
        f"{BASE}/log.txt",
    benchmark:
        f"{BASE}/benchmark.tsv"
    conda:
        ENVIRONMENT
    threads: lambda wildcards: threads_for(SCHEDULES.base(batch_of(wildcards)))
    resources:
        mem_mb=3000,
        runtime=2880,
        gpu=gpus_for_batch,
        effort=lambda wildcards: effort_of(SCHEDULES.base(batch_of(wildcards))),
    params:
        code=code_of("annealab.studies.schedules.stages:train_base"),
        settings=lambda wildcards: SCHEDULES.base(batch_of(wildcards)),
    script:
        STAGE


# The control: the best constant rate on validation data.
rule tune_rate:
    input:
        train=rules.prepare.output.train,
        held_out=rules.prepare.output.validation,
    output:
        tuned=f"{TUNED}/tuned.json",
        recipe=f"{TUNED}/recipe.json",
    log:
        f"{TUNED}/log.txt",
    benchmark:
        f"{TUNED}/benchmark.tsv"
    conda:
        ENVIRONMENT
    threads: lambda wildcards: threads_for(SCHEDULES.tuning(batch_of(wildcards)))
    resources:
        mem_mb=3000,
        runtime=2880,
        gpu=gpus_for_batch,
        effort=lambda wildcards: effort_of(SCHEDULES.tuning(batch_of(wildcards))),
    params:
        code=code_of("annealab.studies.schedules.stages:tune_rate"),
        settings=lambda wildcards: SCHEDULES.tuning(batch_of(wildcards)),
    script:
        STAGE


# Training under the paper's schedules and the control.
rule follow_schedules:
    input:
        train=rules.prepare.output.train,
        held_out=rules.prepare.output.test,
        tuned=rules.tune_rate.output.tuned,
    output:
        curves=f"{FOLLOWED}/curves.npz",
        recipe=f"{FOLLOWED}/recipe.json",
    log:
        f"{FOLLOWED}/log.txt",
    benchmark:
        f"{FOLLOWED}/benchmark.tsv"
    conda:
        ENVIRONMENT
    threads: lambda wildcards: threads_for(SCHEDULES.training(batch_of(wildcards)))
    resources:
        mem_mb=3000,
        runtime=2880,
        gpu=gpus_for_batch,
        effort=lambda wildcards: effort_of(SCHEDULES.training(batch_of(wildcards))),
    params:
        code=code_of("annealab.studies.schedules.stages:follow_schedules"),
        settings=lambda wildcards: SCHEDULES.training(batch_of(wildcards)),
    script:
        STAGE


# Training under a schedule of the user's.
rule follow_own_schedule:
    input:
        train=rules.prepare.output.train,
        held_out=rules.prepare.output.test,
    output:
        curves=f"{OWN}/curves.npz",
        recipe=f"{OWN}/recipe.json",
    log:
        f"{OWN}/log.txt",
    benchmark:
        f"{OWN}/benchmark.tsv"
    wildcard_constraints:
        schedule=one_of(SCHEDULES.own_schedules),
    conda:
        ENVIRONMENT
    threads: lambda wildcards: threads_for(SCHEDULES.own_training(batch_of(wildcards), wildcards.schedule))
    resources:
        mem_mb=3000,
        runtime=2880,
        gpu=gpus_for_batch,
        effort=lambda wildcards: effort_of(SCHEDULES.own_training(batch_of(wildcards), wildcards.schedule)),
    params:
        code=code_of("annealab.studies.schedules.stages:follow_own_schedule"),
        settings=lambda wildcards: SCHEDULES.own_training(batch_of(wildcards), wildcards.schedule),
    script:
        STAGE


# The verdicts, the tables, and the numbers behind the figures.
rule summarise_schedules:
    input:
        base=for_runs(rules.train_base.output.curves, SCHEDULES.base_batches()),
        curves=for_runs(rules.follow_schedules.output.curves, SCHEDULES.batches()),
        own=[
            rules.follow_own_schedule.output.curves.format(schedule=schedule, **batch._asdict())
            for schedule in SCHEDULES.own_schedules
            for batch in SCHEDULES.batches()
        ],
    output:
        numbers=in_results(LAB.parts["schedules"].number_files()),
        tables=in_results(LAB.parts["schedules"].table_files()),
        recipe=f"{WORK}/schedules/summarise/recipe.json",
    log:
        f"{WORK}/schedules/summarise/log.txt",
    benchmark:
        f"{WORK}/schedules/summarise/benchmark.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=code_of("annealab.studies.schedules.summarise:summarise"),
        settings=SCHEDULES.summary(),
    script:
        STAGE
