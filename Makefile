PYTHON ?= python3
CONFIG ?= configs/hiro_antmaze.yaml
INSTALL = .venv/bin/pip install --quiet --constraint constraints.txt

.PHONY: train test lint install

train: install
	.venv/bin/python -m hrl_lightning fit --config $(CONFIG) $(ARGS)

test: .venv/dev
	.venv/bin/pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: .venv/dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

# Box2D has no wheel, and its build finds SWIG only if it is not isolated.
.venv/dev: .venv/installed
	$(INSTALL) swig setuptools
	PATH="$(CURDIR)/.venv/bin:$$PATH" $(INSTALL) --no-build-isolation box2d-py
	$(INSTALL) --editable ".[dev]"
	touch $@
