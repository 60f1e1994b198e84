# snakemake --profile profiles/slurm. Each rule declares its threads, memory, run time and GPUs.
executor: slurm
jobs: 100
cores: 1024  # the most for all jobs together
latency-wait: 60
# A cancelled job resumes from its checkpoint.
retries: 3
