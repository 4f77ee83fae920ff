PYTHON ?= python3
STUDY ?= config.yaml
BIN := .venv/bin

.PHONY: study test test-cluster lint docs bench

REVIEWS := data/product-reviews.tsv

study: .venv/installed $(if $(findstring workflow/studies/edits,$(STUDY)),$(REVIEWS))
	$(BIN)/harness run "$(STUDY)"

test: .venv/installed
	$(BIN)/pytest -n auto --dist loadfile --ignore tests/cluster

# Needs Slurm's daemons and munge; see docs/development.md.
test-cluster: .venv-slurm/installed
	.venv-slurm/bin/python -m pytest tests/cluster

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PATH="$(CURDIR)/$(BIN):$$PATH" snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

bench: .venv/installed
	$(BIN)/python -m benchmarks.speed

docs: .venv/installed
	$(BIN)/python docs/generate.py

$(REVIEWS): | .venv/installed
	PYTHON=$(BIN)/python workflow/studies/get-reviews.sh $@

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

# Sees the packages of .venv, and adds the executor.
SITE := -c "import sysconfig; print(sysconfig.get_path('purelib'))"
.venv-slurm/installed: .venv/installed requirements-slurm.lock
	$(PYTHON) -m venv .venv-slurm
	$(BIN)/python $(SITE) > "$$(.venv-slurm/bin/python $(SITE))/main.pth"
	.venv-slurm/bin/pip install --quiet --no-deps --no-build-isolation --requirement requirements-slurm.lock --editable .
	touch $@
