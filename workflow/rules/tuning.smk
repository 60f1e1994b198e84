# All the tuning trials of a method, for the table or for the long runs, or of a reading.
rule search_settings:
    input:
        unpack(get_tuning_marker_input),
        patches=f"{WORK}/tuning/patches/patches.npz",
    output:
        trials=f"{WORK}/tuning/search_settings/{{runs}}/{{method}}/trials.csv",
        recipe=f"{WORK}/tuning/search_settings/{{runs}}/{{method}}/recipe.json",
    log:
        f"{WORK}/tuning/search_settings/{{runs}}/{{method}}/log.txt",
    benchmark:
        f"{WORK}/tuning/search_settings/{{runs}}/{{method}}/benchmark.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=1440,
        gpu=lambda wildcards: int(COMPRESSION.device("tuning") == "cuda"),
        effort=tuning_effort,
    params:
        code=lambda wildcards: trainer_code(
            "tune:tune", COMPRESSION.tuned[wildcards.runs, wildcards.method].method, "tuning"
        ),
        settings=lambda wildcards: COMPRESSION.tuning(wildcards.runs, wildcards.method),
        context=["folders"],
    script:
        STAGE


rule summarise_tuning:
    input:
        trials=[rules.search_settings.output.trials.format(runs=runs, method=name) for runs, name in COMPRESSION.tuned],
    output:
        numbers=in_results(LAB.parts["tuning"].number_files()),
        tables=in_results(LAB.parts["tuning"].table_files()),
        recipe=f"{WORK}/tuning/summarise/recipe.json",
    log:
        f"{WORK}/tuning/summarise/log.txt",
    benchmark:
        f"{WORK}/tuning/summarise/benchmark.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=code_of(f"{parts.RESULTS}.tuning:summarise"),
        settings=lambda wildcards: parts.tuning_summary(COMPRESSION),
    script:
        STAGE
