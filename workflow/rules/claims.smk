LONG_RUN = f"{WORK}/claims/train_long/{{method}}/{{share}}/{{bpp}}bpp/seed{{seed}}"
CLAIMS_THREADS = max(1, len(COMPRESSION.positions("claims")) // 4)
LONG_RUNS = COMPRESSION.runs("claims")


ruleorder: unpack_long > train_long


# A long run.
rule train_long:
    input:
        unpack(LONG.inputs),
    output:
        model=f"{LONG_RUN}/model.npz",
        history=f"{LONG_RUN}/history.npz",
        recipe=f"{LONG_RUN}/recipe.json",
    log:
        f"{LONG_RUN}/log.txt",
    benchmark:
        f"{LONG_RUN}/benchmark.tsv"
    wildcard_constraints:
        method=one_of({run.method for run in LONG_RUNS}),
    priority: LONG.priority
    conda:
        ENVIRONMENT
    threads: CLAIMS_THREADS
    resources:
        mem_mb=2000,
        runtime=2880,
        gpu=LONG.gpus,
        effort=LONG.effort,
    params:
        stage=TRAIN,
        code=LONG.code,
        settings=LONG.settings,
        context=["folders"],
    script:
        STAGE


# A long run that is a recording.
rule unpack_long:
    input:
        patches=f"{WORK}/claims/patches/patches.npz",
    output:
        model=f"{LONG_RUN}/model.npz",
        history=f"{LONG_RUN}/history.npz",
        recipe=f"{LONG_RUN}/recipe.json",
    log:
        f"{LONG_RUN}/log.txt",
    benchmark:
        f"{LONG_RUN}/benchmark.tsv"
    wildcard_constraints:
        method=one_of(COMPRESSION.long.recorded_seeds),
        share=WHOLE,
        bpp=one_of(LOWER_BPPS),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=15,
    params:
        stage="unpack",
        code=code_of(f"{STAGES}.unpack:unpack"),
        settings=lambda wildcards: COMPRESSION.recorded.behind(*run_of(wildcards)[:3]).identity(),
    script:
        STAGE


# The test error of each machine of each run.
rule evaluate_long:
    input:
        models=for_runs(rules.train_long.output.model, LONG_RUNS),
        test=rules.split.output.test,
    output:
        scores=f"{WORK}/claims/evaluate/scores.json",
        recipe=f"{WORK}/claims/evaluate/recipe.json",
    log:
        f"{WORK}/claims/evaluate/log.txt",
    benchmark:
        f"{WORK}/claims/evaluate/benchmark.tsv"
    conda:
        ENVIRONMENT
    threads: CLAIMS_THREADS
    resources:
        mem_mb=2000,
        runtime=120,
        effort=len(LONG_RUNS) * LAB.config.compression.split.test // 100000,
    params:
        code=code_of(f"{STAGES}.evaluate_machines:evaluate"),
        settings={"positions": COMPRESSION.positions("claims")},
    script:
        STAGE


# The verdicts on the long runs.
rule summarise_claims:
    input:
        histories=for_runs(rules.train_long.output.history, LONG_RUNS),
        scores=rules.evaluate_long.output.scores,
    output:
        numbers=in_results(LAB.parts["claims"].number_files()),
        tables=in_results(LAB.parts["claims"].table_files()),
        recipe=f"{WORK}/claims/summarise/recipe.json",
    log:
        f"{WORK}/claims/summarise/log.txt",
    benchmark:
        f"{WORK}/claims/summarise/benchmark.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=code_of(f"{parts.RESULTS}.claims:summarise"),
        settings=lambda wildcards: parts.claims_summary(COMPRESSION),
    script:
        STAGE
