#!/usr/bin/env bash
# Runs the demo on a one-node Slurm on loopback, and checks it against the reference, which a local run made.
# Needs root, Debian's slurm-wlm and munge, and the slurm extra in .venv. Arguments go to Snakemake.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
chmod 755 "$scratch"
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
export PATH=$scratch/bin:$checkout/.venv/bin:$PATH SLURM_CONF=$scratch/slurm.conf

mkdir -p "$scratch"/{bin,state,spool,work/results}
# The executor drops SLURM_CONF from a job's environment, and this cluster's file is not in /etc.
srun=$(command -v srun)
printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$srun" >"$scratch/bin/srun"
chmod +x "$scratch/bin/srun"
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
MinJobAge=3600
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2 RealMemory=7000
PartitionName=all Nodes=node Default=YES MaxTime=INFINITE
CONF

mungekey --create --keyfile "$scratch/munge.key"
munged --foreground --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" \
  --pid-file "$scratch/munge.pid" --seed-file "$scratch/munge.seed" 2>"$scratch/munge.log" &
sleep 1
slurmctld -D 2>"$scratch/slurmctld.log" &
slurmd -D -N node 2>"$scratch/slurmd.log" &
timeout 60 bash -c 'until sinfo -h -o %t | grep -q idle; do sleep 1; done' || { tail "$scratch"/*.log; exit 1; }

cp -r "$checkout/results/reference" "$scratch/work/results"
cd "$scratch/work"
# This Slurm keeps no accounts, so job states come from squeue.
annealab run check --profile "$checkout/profiles/slurm" --max-threads 2 --slurm-status-command squeue \
  --slurm-no-account --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2 \
  --config budget=demo device=cpu "$@"
echo "Slurm completed $(squeue -h -t COMPLETED | wc -l) jobs."
