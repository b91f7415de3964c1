PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test suite training-suite other-suite browser lint wheel benchmarks

demo: .venv/installed
	$(BIN)/python examples/demo.py

# Each half of the suite keeps one core busy.
test: .venv/installed
	$(MAKE) --jobs 2 --output-sync --no-print-directory suite lint wheel

TRAINING := $(addprefix tests/,simulation experiences learning experiments)

suite: training-suite other-suite

training-suite: .venv/installed
	$(BIN)/pytest -p no:cacheprovider $(TRAINING)

other-suite: .venv/installed browser
	$(BIN)/pytest --ignore tests/cli/test_wheel.py $(addprefix --ignore ,$(TRAINING))

# The page's tests drive Chromium, and skip where it is neither present nor ours to install.
browser:
	@if ! command -v "$${CHROMIUM:-chromium}" >/dev/null && command -v apt-get >/dev/null && [ "$$(id -u)" = 0 ]; then \
		apt-get update -qq; \
		DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null \
			|| echo "Chromium could not be installed."; \
	fi

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: .venv/installed
	$(BIN)/pytest --quiet -p no:cacheprovider tests/cli/test_wheel.py

benchmarks: .venv/installed
	$(BIN)/python benchmarks/run.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
