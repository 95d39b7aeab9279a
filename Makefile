PYTHON ?= python3
CONFIG ?= configs/hiro_antmaze.yaml

.PHONY: train test lint install

train: .venv/installed
	.venv/bin/python -m hrl_lightning fit --config $(CONFIG) $(ARGS)

test: .venv/installed
	.venv/bin/pytest --numprocesses 2 $(ARGS)

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
