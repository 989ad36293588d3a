# The constraints are pinned for 3.11, and a system's own python3 is often another.
PYTHON ?= $(shell python3.11 -V >/dev/null 2>&1 && echo python3.11 || echo python3)
BIN := .venv/bin
PACKAGES := app chat crawler flows models pipeline settings storage text

.PHONY: run test lint types wheel install

run: install
	$(BIN)/huiying run --workspace sample-workspace

# Three workers keep two cores busy, since the tests of servers spend much of their time waiting.
test: install
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow the editable install, so it sees the folders through links under their real name.
types: install
	mkdir -p .venv/typing/huiying
	for package in $(PACKAGES); do ln -sfn "$(CURDIR)/$$package" .venv/typing/huiying/$$package; done
	cd .venv/typing && ../bin/mypy --config-file ../../pyproject.toml $(addprefix huiying/,$(PACKAGES))

wheel: install
	$(BIN)/python .ci/check_wheel.py

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(PIP_OPTIONS) --constraint constraints.txt --editable ".[dev]"
	touch $@
