#!/usr/bin/env bash
# Has Snakemake build envs/annealab.yaml, runs the demo in it, and checks that against the reference.
# Needs conda on the PATH. Arguments go to Snakemake.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir "$scratch/results"
cp -r "$checkout/results/reference" "$scratch/results"
cd "$scratch"
"$checkout/.venv/bin/annealab" run check --sdm conda --config budget=demo device=cpu "$@"
