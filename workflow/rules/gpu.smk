# All of a method's runs at once, since one alone leaves most of a GPU idle. Their own jobs then find them in the store.
rule share_gpu:
    input:
        lambda wildcards: sorted({file for _, _, _, inputs, _ in shared_runs(wildcards) for file in inputs.values()}),
    output:
        done=temp(touch(f"{WORK}/{{part}}/share_gpu/{{method}}/done")),
    log:
        f"{WORK}/{{part}}/share_gpu/{{method}}/log.txt",
    conda:
        ENVIRONMENT
    threads: max(1, TABLE_THREADS // 2)
    resources:
        mem_mb=8000,
        runtime=2880,
        gpu=1,
        effort=lambda wildcards: 60 * len(shared_runs(wildcards)),
    params:
        runs=shared_runs,
    script:
        STAGE
