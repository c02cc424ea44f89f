PYTHON ?= python$(shell cat .python-version)
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: setup run test test-all test-quick lint docs ui

setup: .venv/.installed

.venv/.installed: constraints.txt pyproject.toml
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

run: setup
	@test -e .git || .venv/bin/dvc config --local core.no_scm true
	.venv/bin/dvc repro

test: setup
	.venv/bin/pytest -n 2 -m 'not long'

test-all: setup
	.venv/bin/pytest -n 2

test-quick: setup
	.venv/bin/pytest -n 2 -m 'not slow'

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: setup
	NO_MKDOCS_2_WARNING=1 .venv/bin/mkdocs build

ui: setup
	MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI= MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false \
		.venv/bin/mlflow ui --backend-store-uri sqlite:///mlflow.db --workers 1
