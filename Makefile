PYTHON ?= python$(shell cat .python-version)
BIN := $(CURDIR)/.venv/bin
DEMO := build/demo
MARKS ?= not slow and not lengthy

.PHONY: docs demo retailer test test-slow test-platforms lint lint-sql lint-types prerequisites

# The demo is too short for Java's optimising compiler to pay for itself.
demo: export JAVA_TOOL_OPTIONS := -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m
demo: .venv/installed-demo
	@rm -rf $(DEMO)
	@"$(BIN)/liftmart" init $(DEMO) > /dev/null
	@cp examples/complete_journey/specs/* $(DEMO)/specs/
	@"$(BIN)/python" examples/complete_journey/load.py $(DEMO)
	@"$(BIN)/liftmart" build --project-dir $(DEMO)
	@echo 'To look further: . .venv/bin/activate && cd $(DEMO) && liftmart sql "select * from att"'
	@"$(BIN)/liftmart" report --project-dir $(DEMO) --currency '$$'

retailer: .venv/installed-demo
	"$(BIN)/python" -m examples.simulated_retailer.run build/retailer

docs: .venv/installed-dev
	"$(BIN)/python" docs/reference/generate.py

test: lint
	"$(BIN)/pytest" --numprocesses 2 --dist loadfile --no-loadscope-reorder -rs -m "$(MARKS)"

test-slow: .venv/installed-dev
	"$(BIN)/pytest" --numprocesses 2 -m slow

PLATFORM_MARKS ?=
test-platforms: .venv/installed-dev
	"$(BIN)/pytest" --numprocesses 2 --dist loadgroup tests/platforms/test_*.py -m "$(PLATFORM_MARKS)"

lint: .venv/installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/lint-imports" --no-cache --no-logo
	@$(MAKE) --no-print-directory --jobs 2 lint-sql lint-types

lint-sql:
	"$(BIN)/sqlfluff" lint models analyses examples

lint-types:
	"$(BIN)/mypy"

.venv/installed-%: pyproject.toml constraints.txt | prerequisites
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@

prerequisites:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info[:2] != (3, 14))' 2> /dev/null \
		|| { echo "liftmart needs Python 3.14: get it from python.org, or run make with PYTHON=/path/to/python."; exit 1; }
	@"$${JAVA_HOME:+$$JAVA_HOME/bin/}java" -version 2>&1 | grep -Eq 'version "(2[5-9]|[3-9][0-9])' \
		|| { echo "liftmart needs Java 25 or later: get it from adoptium.net."; exit 1; }
