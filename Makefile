# The first of these that is Python 3.11 to 3.14 makes .venv. To choose one: make install PYTHON=/path/to/python
PYTHONS := $(or $(PYTHON),python3 python3.14 python3.13 python3.12 python3.11)
IS_SUITABLE := -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14))' 2>/dev/null
SUITABLE_PYTHON = $(shell for python in $(PYTHONS); do $$python $(IS_SUITABLE) && echo $$python && break; done)
NO_PYTHON := tickerbook needs Python 3.11 to 3.14, and found none among: $(PYTHONS). Install one, or name it with PYTHON=/path/to/python
BIN := .venv/bin
INSTALLED := .venv/installed
# Three workers keep two cores busy, since a test often waits for PostgreSQL or Airflow.
PYTEST_BY_FILE := $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder --durations 25

.PHONY: docs demo up test test-long test-quick faults lint bench install pin secrets test-first-day test-celery test-install test-recipes lint-docker

demo: $(INSTALLED)
	@$(BIN)/tickerbook demo

up: $(INSTALLED)
	@exec $(BIN)/tickerbook up

test: $(INSTALLED)
	$(PYTEST_BY_FILE) -m "not long and not on_demand"

# The tests that load real years, play a week of faults, or start Airflow's services. CI runs these too.
test-long: $(INSTALLED)
	$(PYTEST_BY_FILE) -m "long and not on_demand"

# The tests that need neither PostgreSQL nor Airflow.
test-quick: $(INSTALLED)
	$(BIN)/pytest -n 2 -m quick

# The long fault suite. docs/reference/faults.md explains SEED, WEEKS, RUNS and ONLY.
faults: $(INSTALLED)
	SEED=$(SEED) WEEKS=$(WEEKS) RUNS=$(RUNS) $(BIN)/pytest -v -m on_demand -k "$(ONLY)" tests/faults

# A first `up` on a recorded directory, while two vendors hang.
test-first-day: $(INSTALLED)
	$(BIN)/pytest -m on_demand tests/local/test_up.py

# docker-compose.yaml's services as plain processes. It needs redis-server.
test-celery: $(INSTALLED)
	$(BIN)/pytest -m on_demand tests/deployment/test_celery.py

# The wheel and a git URL, each in a new environment. It needs uv.
test-install: $(INSTALLED)
	$(BIN)/pytest -m on_demand tests/deployment/test_install.py

# The manual's recipes for alphalens-reloaded and bt, against those libraries in a new environment. It needs uv.
test-recipes: $(INSTALLED)
	$(BIN)/pytest -m on_demand tests/factors/test_recipes.py

# It needs uv and a Compose client, and no Docker engine.
lint-docker: $(INSTALLED)
	$(BIN)/pytest -m on_demand tests/deployment/test_docker_lint.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ONLY)

docs: $(INSTALLED)
	$(BIN)/python -m docs.generate

install: $(INSTALLED)

# Adds to .env each secret of docker-compose.yaml that it lacks.
secrets:
	@test -f .env || (umask 077; cp .env.example .env)
	@chmod 600 .env; test -z "$$(tail -c 1 .env)" || echo >> .env
	@for name in $$(grep -o '[A-Z_]*:?run make secrets' docker-compose.yaml | cut -d: -f1 | sort -u); do \
	  case $$name in *FERNET*) value="base64.urlsafe_b64encode(os.urandom(32)).decode()";; *) value="os.urandom(32).hex()";; esac; \
	  grep -q "^$$name=." .env || $(or $(PYTHON),python3) -c "import base64, os; print('$$name=' + $$value)" >> .env || exit; \
	done
	@echo "The secrets are in .env. Airflow's login is admin, with AIRFLOW_ADMIN_PASSWORD."

# uv installs the same pins as pip in a tenth of the time.
$(INSTALLED): requirements.txt pyproject.toml
	@echo "Setting up .venv"
	@# A .venv that another Python left is emptied first, since venv would keep its interpreter.
	@$(or $(SUITABLE_PYTHON),$(error $(NO_PYTHON))) -m venv $$($(BIN)/python $(IS_SUITABLE) || echo --clear) .venv
	@if command -v uv >/dev/null; then install="uv pip install --quiet --python $(BIN)/python"; \
	else install="$(BIN)/python -m pip install --quiet"; fi; \
	$$install -r requirements.txt && $$install --no-deps -e .
	@touch $@

pin:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-annotate -o requirements.txt
