#!/usr/bin/env bash
# Installs annealab with pip, from a wheel and from a git URL, on Python 3.14 and 3.15. Each installation runs the demo
# outside the checkout and checks it against the reference, and all must compute the same store keys.
# It needs python3.14 and python3.15 on the PATH, and `make demo` to have made .uv. It installs the last commit.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
git clone --quiet "$checkout" clone
"$checkout/.uv/bin/uv" build --quiet --wheel --out-dir . clone

run_demo() {
  local name=$1 python=$2 requirement=$3
  "$python" -m venv "$name/venv"
  "$name/venv/bin/pip" install --quiet --no-compile "$requirement"
  (cd "$name" && venv/bin/annealab run check --quiet rules --config budget=demo device=cpu)
  # Summaries and plots are left out, since their inputs hold measured times.
  (cd "$name/results/store" && find . -mindepth 2 -maxdepth 2 -type d | grep -Ev '^./(summarise|plot)_' | sort) >"$name.keys"
}

run_demo wheel-3.14 python3.14 annealab-*.whl
run_demo wheel-3.15 python3.15 annealab-*.whl
run_demo git-3.15 python3.15 "git+file://$scratch/clone"
diff wheel-3.14.keys wheel-3.15.keys
diff wheel-3.14.keys git-3.15.keys
echo "The three installations have the same $(wc -l <wheel-3.14.keys) store keys."
