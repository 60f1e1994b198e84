# The table. A small job gets one thread, so that several run side by side.
TABLE_THREADS = max(1, LAB.config.compression.split.train // 500)
TABLE_RUNS = COMPRESSION.runs("compression")
BASELINE_RUNS = [
    Run(name, bpp, seed)
    for name in LAB.config.compression.baselines
    for bpp in BPPS
    for seed in LAB.config.compression.seeds
]


ruleorder: unpack > train


# A network of Boltzmann machines.
rule train:
    input:
        unpack(TABLE.inputs),
    output:
        model=f"{OUT}/models/{MODEL}",
        curve=f"{WORK}/compression/train/{RUN}/curve.csv",
        clock=f"{WORK}/compression/train/{RUN}/clock.csv",
        history=f"{WORK}/compression/train/{RUN}/history.npz",
        recipe=f"{WORK}/compression/train/{RUN}/recipe.json",
    log:
        f"{WORK}/compression/train/{RUN}/log.txt",
    benchmark:
        f"{WORK}/compression/train/{RUN}/benchmark.tsv"
    wildcard_constraints:
        method=one_of(COMPRESSION.table_methods),
    priority: TABLE.priority
    conda:
        ENVIRONMENT
    threads: TABLE_THREADS
    resources:
        mem_mb=2000,
        runtime=1440,
        gpu=TABLE.gpus,
        effort=TABLE.effort,
    params:
        code=TABLE.code,
        settings=TABLE.settings,
        context=["folders"],
    script:
        STAGE


# A model of our method `search`.
rule train_search:
    input:
        train=rules.split.output.train,
        validation=rules.split.output.validation,
    output:
        model=f"{OUT}/models/{MODEL}",
        curve=f"{WORK}/compression/train/{RUN}/curve.csv",
        clock=f"{WORK}/compression/train/{RUN}/clock.csv",
        recipe=f"{WORK}/compression/train/{RUN}/recipe.json",
    log:
        f"{WORK}/compression/train/{RUN}/log.txt",
    benchmark:
        f"{WORK}/compression/train/{RUN}/benchmark.tsv"
    wildcard_constraints:
        method="search",
    conda:
        ENVIRONMENT
    threads: TABLE_THREADS
    resources:
        mem_mb=2000,
        runtime=1440,
        effort=lambda wildcards: COMPRESSION.search[bpp_of(wildcards)].iterations // 8,
    params:
        code=code_of(f"{STAGES}.train_search:train"),
        settings=TABLE.settings,
    script:
        STAGE


# The test images, through the bits and back.
rule evaluate:
    input:
        model=rules.train.output.model,
        test=rules.split.output.test,
    output:
        scores=f"{WORK}/compression/evaluate/{RUN}/scores.json",
        samples=f"{WORK}/compression/evaluate/{RUN}/samples.npz",
        recipe=f"{WORK}/compression/evaluate/{RUN}/recipe.json",
    log:
        f"{WORK}/compression/evaluate/{RUN}/log.txt",
    benchmark:
        f"{WORK}/compression/evaluate/{RUN}/benchmark.tsv"
    conda:
        ENVIRONMENT
    threads: TABLE_THREADS
    resources:
        mem_mb=2000,
        runtime=120,
        effort=LAB.config.compression.split.test // 10000,
    params:
        code=code_of(f"{STAGES}.evaluate:evaluate"),
    script:
        STAGE


# A baseline.
rule code_classically:
    input:
        train=rules.split.output.train,
        test=rules.split.output.test,
    output:
        scores=f"{WORK}/compression/code_classically/{{method}}/{{bpp}}bpp/scores.json",
        samples=f"{WORK}/compression/code_classically/{{method}}/{{bpp}}bpp/samples.npz",
        recipe=f"{WORK}/compression/code_classically/{{method}}/{{bpp}}bpp/recipe.json",
    log:
        f"{WORK}/compression/code_classically/{{method}}/{{bpp}}bpp/log.txt",
    benchmark:
        f"{WORK}/compression/code_classically/{{method}}/{{bpp}}bpp/benchmark.tsv"
    wildcard_constraints:
        method=one_of(BASELINE_NAMES),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=30,
        effort=LAB.config.compression.split.test // 5000,
    params:
        code=code_of(f"{STAGES}.baseline:baseline"),
        settings=lambda wildcards: {"method": wildcards.method, "bpp": bpp_of(wildcards)},
    script:
        STAGE


# The scores, the paper's Table 1, and the numbers behind the figures.
rule summarise_compression:
    input:
        scores=for_runs(rules.evaluate.output.scores, TABLE_RUNS)
        + for_runs(rules.code_classically.output.scores, BASELINE_RUNS),
        samples=for_runs(rules.evaluate.output.samples, TABLE_RUNS)
        + for_runs(rules.code_classically.output.samples, BASELINE_RUNS),
        models=for_runs(rules.train.output.model, TABLE_RUNS),
        curves=for_runs(rules.train.output.curve, TABLE_RUNS),
        clocks=for_runs(rules.train.output.clock, TABLE_RUNS),
        pictures=rules.split.output.pictures,
    output:
        numbers=in_results(LAB.parts["compression"].number_files()),
        tables=in_results(LAB.parts["compression"].table_files()),
        recipe=f"{WORK}/compression/summarise/recipe.json",
    log:
        f"{WORK}/compression/summarise/log.txt",
    benchmark:
        f"{WORK}/compression/summarise/benchmark.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=code_of(f"{parts.RESULTS}.table:summarise"),
        settings=lambda wildcards: parts.table_summary(COMPRESSION),
    script:
        STAGE
