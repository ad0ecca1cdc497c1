# Each target makes its own virtual environment, so a fresh machine needs only Python 3.11 or newer.
PYTHON ?= python3

.PHONY: demo test lint

demo: .venv/installed
	.venv/bin/radbench demo

test: lint
	.venv-dev/bin/pytest -n auto --maxprocesses 4 --dist loadfile

lint: .venv-dev/installed
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/lint-imports
	.venv-dev/bin/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv-dev/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-dev
	.venv-dev/bin/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
