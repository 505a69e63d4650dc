PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# Without the extras, since the benchmarks get an environment of their own.
READY_TO_MEASURE := .venv/.ready-to-measure
INSTALL := $(BIN)/python -m pip install --quiet -c constraints.txt -e

.PHONY: venv lint test site peers gpu-check

venv: $(READY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(READY): pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[dask,dev,mpi,torch]"
	touch $@ $(READY_TO_MEASURE)

$(READY_TO_MEASURE): pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint
	$(BIN)/pytest --numprocesses=2 --dist=worksteal

site: $(READY_TO_MEASURE)
	$(BIN)/tachograph run

# RULES names ClassBench files to use in place of generated rules; HISTORY, an asv results folder of 120 commits.
peers: $(READY)
	$(BIN)/python peers/fit.py
	$(BIN)/python peers/gemm.py
	$(BIN)/python peers/xsmm.py
	$(BIN)/python peers/training.py
	$(BIN)/python peers/comms.py
	$(BIN)/python peers/history/compare.py
	$(BIN)/python peers/history/simulate.py
	$(if $(HISTORY),$(BIN)/python peers/steps.py $(HISTORY))
	$(BIN)/python peers/gate/compare.py
	$(BIN)/python peers/find/commit.py
	$(BIN)/python peers/find/lines.py
	$(BIN)/python peers/find/environments.py
	$(BIN)/python peers/classifier.py $(RULES)
	$(BIN)/python peers/classifier_files.py

# A Python that already has the packages is used as it is, so that this works offline.
gpu-check:
	@if $(PYTHON) -c "import cupy, numba, pytest, torch" 2> /dev/null; then python=$(PYTHON); else \
		$(MAKE) venv && $(INSTALL) ".[cuda]" || exit 2; \
		python=$(BIN)/python; fi; \
	export PYTHONPATH=src REQUIRE_GPU=1; \
	$$python -m pytest --confcutdir=tests/gpu tests/gpu && $$python peers/gpu.py
