# Compute nodes often have no network.
rule download_cifar10:
    input:
        marker=MARKER,
    output:
        files=temp(expand(f"{WORK}/cifar10/download/{{file}}", file=SOURCES["cifar10"].pins)),
        recipe=f"{WORK}/cifar10/download/recipe.json",
    log:
        f"{WORK}/cifar10/download/log.txt",
    benchmark:
        f"{WORK}/cifar10/download/benchmark.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=code_of("annealab.datasets.download:download"),
        settings={"data": "cifar10"},
        context=["data_mirror"],
    script:
        STAGE


rule download_mnist:
    input:
        marker=MARKER,
    output:
        files=temp(expand(f"{WORK}/mnist/download/{{file}}", file=SOURCES["mnist"].pins)),
        recipe=f"{WORK}/mnist/download/recipe.json",
    log:
        f"{WORK}/mnist/download/log.txt",
    benchmark:
        f"{WORK}/mnist/download/benchmark.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=code_of("annealab.datasets.download:download"),
        settings={"data": "mnist"},
        context=["data_mirror"],
    script:
        STAGE


# Training, validation and test images.
rule split:
    input:
        marker=MARKER,
        files=rules.download_cifar10.output.files if COMPRESSION.source == "cifar10" else [],
    output:
        train=f"{WORK}/images/train.npy",
        validation=f"{WORK}/images/validation.npy",
        test=f"{WORK}/images/test.npy",
        pictures=f"{WORK}/images/pictures.csv" if LAB.config.images else [],
        recipe=f"{WORK}/images/recipe.json",
    log:
        f"{WORK}/images/log.txt",
    benchmark:
        f"{WORK}/images/benchmark.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        code=code_of(SPLITS[COMPRESSION.source]),
        settings=COMPRESSION.splitting(),
        context=["images"] if LAB.config.images else [],
    script:
        STAGE


# 4×4 patches, by position.
rule cut_patches:
    input:
        train=rules.split.output.train,
        validation=rules.split.output.validation,
    output:
        patches=f"{WORK}/{{part}}/patches/patches.npz",
        recipe=f"{WORK}/{{part}}/patches/recipe.json",
    log:
        f"{WORK}/{{part}}/patches/log.txt",
    benchmark:
        f"{WORK}/{{part}}/patches/benchmark.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=15,
    params:
        code=code_of(f"{STAGES}.cut_patches:cut_patches"),
        settings=lambda wildcards: {"positions": COMPRESSION.positions(wildcards.part)},
    script:
        STAGE


# The learning-rate study's splits.
rule prepare:
    input:
        marker=MARKER,
        files=lambda wildcards: rules.download_mnist.output.files if wildcards.data == "mnist" else [],
    output:
        train=f"{WORK}/schedules/{{data}}/train.npz",
        validation=f"{WORK}/schedules/{{data}}/validation.npz",
        test=f"{WORK}/schedules/{{data}}/test.npz",
        recipe=f"{WORK}/schedules/{{data}}/recipe.json",
    log:
        f"{WORK}/schedules/{{data}}/log.txt",
    benchmark:
        f"{WORK}/schedules/{{data}}/benchmark.tsv"
    wildcard_constraints:
        data=one_of(SCHEDULES.experiments),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=15,
    params:
        code=code_of("annealab.studies.schedules.datasets:prepare"),
        settings=lambda wildcards: SCHEDULES.splitting(wildcards.data),
        context=lambda wildcards: ["table"] if is_own_table(wildcards.data) else [],
    script:
        STAGE
