# Any Python 3 with venv and pip serves as PYTHON. It installs uv, which finds or downloads the Python of .python-version.
PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin
INSTALL := $(UV) pip install --quiet --python .venv

# $(call require,COMMAND,MESSAGE) stops make with that one line if the command fails.
require = $(if $(shell ($(1)) >/dev/null 2>&1 && echo ok),,$(error $(2)))
MISSING_PYTHON = annealab needs Python $(shell cat .python-version) on the PATH: uv found none and could not download it
MISSING_COMPILER = $(shell $(BIN)/python envs/check_compiler.py)

.PHONY: demo test lint test-gpu require-gpu

demo: .venv/product
	$(BIN)/snakemake --cores all --config budget=demo

test: .venv/tools
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check workflow tests envs
	$(BIN)/mypy
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

# MIRROR is a directory or URL with CIFAR-10. Where there is no .venv and PYTHON imports annealab already, as on a
# prepared host without a network, nothing is installed.
PREPARED := $(if $(wildcard .venv),,$(shell $(PYTHON) -c "import annealab" 2>/dev/null && echo yes))
test-gpu: require-gpu $(if $(PREPARED),,.venv/gpu)
	$(if $(PREPARED),$(PYTHON),$(BIN)/python) tests/gpu/run_steps.py $(if $(MIRROR),--data-mirror "$(MIRROR)")

require-gpu:
	$(call require,nvidia-smi --list-gpus,make test-gpu needs an NVIDIA GPU and its driver: nvidia-smi finds none)

# It leaves the checkout first, where pyenv would look for the version in .python-version.
$(UV): envs/requirements-uv.txt
	$(call require,cd / && $(PYTHON) -c "import ensurepip",annealab needs $(PYTHON) with venv: apt install python3-venv)
	cd / && $(PYTHON) -m venv --clear "$(CURDIR)/.uv"
	.uv/bin/python -m pip install --quiet --requirement $<
	touch $@

# --seed adds pip, so that `pip install` in the activated environment installs there.
.venv/pyvenv.cfg: .python-version | $(UV)
	$(call require,$(UV) python find --system || $(UV) python install --no-bin,$(MISSING_PYTHON))
	$(UV) venv --quiet --clear --seed

.venv/product: envs/requirements.txt pyproject.toml .venv/pyvenv.cfg | $(UV)
	$(if $(MISSING_COMPILER),$(error $(MISSING_COMPILER)))
	$(INSTALL) --requirement envs/requirements.txt --editable .
	touch $@

.venv/tools: envs/requirements-test.txt .venv/product
	$(INSTALL) --requirement envs/requirements-test.txt
	touch $@

.venv/gpu: .venv/tools
	$(INSTALL) --constraint envs/requirements.txt --editable ".[gpu,jax-gpu]" torch
	touch $@
