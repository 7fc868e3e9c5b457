BIN := .venv/bin

# uv finds or downloads the Python that .python-version names. If uv is missing, any python3 installs it in .tools.
UV ?= $(or $(shell command -v uv),.tools/bin/uv)
export UV_SYSTEM_CERTS ?= 1
# Without cached bytecode, each run of the command would first compile NumPy.
export UV_COMPILE_BYTECODE ?= 1
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint wheel install

demo: .venv/.installed
	$(BIN)/python examples/demo.py

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 2

lint: .venv/.installed-dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

wheel: | $(UV)
	UV=$(abspath $(UV)) .ci/wheel

install: | $(UV)
	$(UV) tool install --python $(shell cat .python-version) --reinstall-package underpaint ".[ui]"

# From the root directory, because pyenv would otherwise insist on the version in .python-version.
.tools/bin/uv:
	cd / && python3 -m venv "$(CURDIR)/.tools"
	.tools/bin/pip install --quiet uv

$(BIN)/python: | $(UV)
	$(UV) venv --quiet .venv

.venv/.installed: pyproject.toml | $(BIN)/python $(UV)
	$(UV) pip install --quiet --python .venv --editable .
	touch $@

# PyTorch's CPU build is gigabytes smaller than the default build, but its index is not reachable everywhere.
.venv/.installed-dev: pyproject.toml | $(BIN)/python $(UV)
	$(UV) pip install --quiet --python .venv --editable ".[dev]" --torch-backend cpu \
		|| $(UV) pip install --quiet --python .venv --editable ".[dev]"
	touch $@

# Only the checks of the web UI's client need Node.js. package.json pins both tools, so there is no lock file.
node_modules/.installed: package.json
	npm install --no-package-lock --no-audit --no-fund --engine-strict --loglevel error
	touch $@
