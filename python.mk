# The targets that run Parka from Python: the tests, the benchmarks and the demo.

PYTHON ?= python3
# Set VENV to use an environment that already holds requirements.txt. Only the default one is installed into.
VENV ?= .venv
PYTHON_ENV := $(VENV)/bin/python $(if $(filter .venv,$(VENV)),.venv/requirements.txt)

.PHONY: lint-python test test-all test-rust demo bench

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/requirements.txt: requirements.txt | .venv/bin/python
	.venv/bin/python -m pip install --quiet --requirement $<
	cp $< $@

lint-python: $(PYTHON_ENV)
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

test-rust:
	cargo test --workspace --locked

test: lint lint-python test-rust jars $(PYTHON_ENV)
	$(VENV)/bin/python -m pytest -m "not slow" $(ARGS)

test-all: lint lint-python test-rust jars $(PYTHON_ENV)
	$(VENV)/bin/python -m pytest $(ARGS)

bench: jars $(PYTHON_ENV)
	$(VENV)/bin/python -m benches $(ARGS)

# Ivy would otherwise serve its copy of an earlier build of the same version.
demo: repository $(PYTHON_ENV)
	@rm -rf build/ivy
	PATH="$(abspath $(VENV))/bin:$$PATH" PYTHONUNBUFFERED=1 SPARK_LOCAL_IP=127.0.0.1 spark-submit \
	  --master 'local[*]' \
	  --conf spark.jars.ivySettings=examples/ivysettings.xml \
	  --packages dev.parka:$(DROP_IN):$(VERSION) \
	  --conf "spark.jars.ivy=$(CURDIR)/build/ivy" \
	  --conf spark.ui.enabled=false \
	  --driver-java-options -Dlog4j2.configurationFile=examples/log4j2.properties \
	  examples/demo.py
