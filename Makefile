PYTHON ?= python3
BIN := .venv/bin
NEWEST := 3.14
INSTALL := $(BIN)/pip install

# Tests and benchmarks start thousands of processes, and each would compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test without lint docs contracts lowest newest thin firefox hosts
.PHONY: bench bench-quick bench-solo bench-features

run: .venv/.installed
	$(BIN)/python examples/tour.py

# The profile gives Hypothesis fixed seeds and no deadlines. Plain `pytest` tries new inputs.
test: .venv/.installed-dev
	$(BIN)/pytest -n 3 --dist worksteal --hypothesis-profile ci $(ARGS)

# Each optional feature is left out of the daemon in turn, and the core's tests must still pass.
without: .venv/.installed-dev
	$(BIN)/python -c 'from epigraph.server.process.features import OPTIONAL; print(*OPTIONAL)' \
		| xargs -n 1 -P 2 $(BIN)/pytest --quiet -p no:cacheprovider tests/test_core.py --without

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

# The manual as a site, in build/site. A broken link or anchor fails the build.
docs: .venv/.installed-dev
	$(BIN)/zensical build --strict --clean

contracts: .venv/.installed-dev
	$(BIN)/python tools/contracts/check.py

# The guides' examples and each extra, on the oldest version of every dependency that we allow.
# LangGraph's guide is left out, as it needs LangGraph itself, which would upgrade some of them.
lowest: .venv/.installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/lowest
	$(BIN)/uv pip install --quiet --python build/lowest --resolution lowest-direct \
		--editable '.[documents,http,langgraph,postgresql]'
	$(BIN)/uv pip install --quiet --python build/lowest pytest pytest-asyncio pytest-timeout httpx psutil mcp \
		langgraph-checkpoint-conformance
	build/lowest/bin/pytest --quiet -p no:cacheprovider -k 'not langgraph.md and (cli.md or not commands_print)' \
		tests/test_guides.py tests/client/documents/test_readers.py \
		tests/apps/http/test_operations.py tests/apps/langgraph/test_scoring.py \
		tests/apps/langgraph/test_saver.py \
		tests/apps/mcp/test_fleet_tools.py tests/server/store/test_store.py

# The core's tests on the newest Python that we support: your own, or else one from conda-forge.
newest: .venv/.installed-dev
	command -v python$(NEWEST) >/dev/null || test -x build/python$(NEWEST)/bin/python \
		|| micromamba create --quiet --yes --prefix $(CURDIR)/build/python$(NEWEST) \
			--override-channels --channel conda-forge python=$(NEWEST)
	PATH="$$PATH:$(CURDIR)/build/python$(NEWEST)/bin" \
		$(BIN)/uv venv --quiet --clear --python python$(NEWEST) build/newest
	$(BIN)/uv pip install --quiet --python build/newest --editable . \
		pytest pytest-asyncio pytest-timeout hypothesis httpx
	build/newest/bin/pytest --quiet -p no:cacheprovider -k 'not postgresql' tests/test_core.py tests/shared \
		tests/server/graph tests/server/net/test_calls.py tests/server/store/test_store.py \
		$(addprefix tests/server/features/query/test_,greenlets.py guarantees.py language.py times.py)

# The thin client, installed alone, against a daemon of the full package.
thin: .venv/.installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/thin
	$(BIN)/uv pip install --quiet --python build/thin --compile-bytecode --reinstall ./packaging/client
	THIN_ENVIRONMENT=build/thin $(BIN)/pytest --quiet -p no:cacheprovider tests/test_thin_client.py

# The console's tests in Debian's Firefox. Later Playwrights send it a command that it lacks.
firefox: .venv/.installed-dev
	$(BIN)/pip install --quiet --upgrade --target build/playwright playwright==1.58.0
	PYTHONPATH=build/playwright CONSOLE_BROWSER=firefox-esr $(BIN)/pytest -n 3 tests/apps/console $(ARGS)

# The real coding agents' hosts, against a scripted model, with no network but loopback.
hosts: .venv/.installed-dev build/hosts/package.json
	EPIGRAPH_TEST_HOSTS=$(CURDIR)/build/hosts tests/hosts/offline $(BIN)/pytest -n 3 --dist worksteal \
		tests/hosts $(ARGS)

build/hosts/package.json: tests/hosts/package.json
	mkdir -p $(@D) && cp $< $@
	npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund || { rm $@; exit 1; }

bench: .venv/.installed-bench
	$(BIN)/python -m benchmarks.compare $(ARGS)

# The rows that are nearest to their targets, once each. The hooks get 2,000 messages to search.
bench-quick: .venv/.installed-bench
	$(BIN)/python -m benchmarks.compare --quick $(ARGS)
	$(BIN)/python -m benchmarks.solo --scale 0.02 commands hooks contexts
	$(BIN)/python -m benchmarks.features --interfaces async --factor 10 \
		--only 'context of,history,events,by its key,has reserved'

bench-solo: .venv/.installed-bench
	$(BIN)/python -m benchmarks.solo $(ARGS)

bench-features: .venv/.installed-bench
	$(BIN)/python -m benchmarks.features $(ARGS)

# pip comes last into a new environment, so a failed attempt is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Epigraph needs Python 3.11 or later: try `make PYTHON=python3.11`")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) --quiet --editable .
	@touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/pip
	$(INSTALL) --quiet --editable '.[$*]'
	@touch $@ .venv/.installed
