PYTHON ?= python3
VENV ?= .venv
CORES ?= all
BIN := $(VENV)/bin

.PHONY: demo papers bench test lint install

demo: install
	$(BIN)/mer-prep run --cores $(CORES)

papers: install
	$(BIN)/mer-prep run --cores $(CORES) --configfile examples/papers-demo.yaml

bench: $(VENV)/.contrib
	PYTHONPATH=$(abspath $(VENV))/contrib $(BIN)/python -m benchmarks $(ARGS)

test: $(VENV)/.extras-dev
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: $(VENV)/.extras-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/mypy

install: $(VENV)/.extras-all

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# The peers are in OpenCV's contrib build, which cannot be installed beside another. He's spotter needs EMD-signal.
$(VENV)/.contrib: $(VENV)/.extras-dev Makefile
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target $(VENV)/contrib "opencv-contrib-python-headless>=4.13,<4.14" "EMD-signal>=1.10"
	touch $@

# ptlflow and face-alignment ask for the OpenCV build that needs libGL, which servers often lack.
$(VENV)/.extras-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[all,$*]"
	$(BIN)/python -m pip uninstall --quiet --yes opencv-python opencv-python-headless
	$(BIN)/python -m pip install --quiet --no-deps "opencv-python-headless>=4.13,<4.14"
	touch $(VENV)/.extras-all $@
