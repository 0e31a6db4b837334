PYTHON_VERSION := $(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo test lint test-quick test-system bench reference-pages pins

install: .venv/installed

# --clear replaces a .venv from a failed install or from another Python version.
.venv/installed: pyproject.toml constraints.txt .python-version
	@python=$$(sh scripts/find-python.sh $(PYTHON_VERSION) $(PYTHON)) \
		&& echo "Installing Sievework, Spark and Dagster into .venv. This takes a few minutes, once." \
		&& "$$python" -m venv --clear .venv
	@$(BIN)/python -m pip install -qq --disable-pip-version-check --use-pep517 --constraint constraints.txt --editable '.[dev]'
	@touch $@

demo: install
	@$(BIN)/sievework demo

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint test-quick

test-quick: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not system"

# The UI and its daemon, a standalone cluster, kills at every stage, a full disk and fresh installs.
test-system: install
	$(BIN)/pytest -m system

# AREAS="patterns network" runs only those.
bench: install
	$(BIN)/python -m benchmarks $(AREAS)

reference-pages: install
	$(BIN)/python -m pipelines.settings_page > docs/settings.md
	$(BIN)/python -m pipelines.api_page > docs/api.md

pins: install
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt
