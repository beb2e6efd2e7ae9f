PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
# A build of torch from PyTorch's own index, such as cpu. By default, PyPI's build is used.
TORCH ?=
DATA ?= data
BENCH_MODELS ?= sau-base
PIPELINES := en_core_web_sm zh_core_web_sm
EXTRAS := dev,quest,ray,server
BIN := .venv/bin
INSTALL := python -m pip install --constraint constraints.txt
PIP := $(BIN)/$(INSTALL)
TORCH_INDEX := --index-url https://download.pytorch.org/whl/$(TORCH)

# Creates the environment $(1), unless it has pip on the right Python, and installs $(2) and COMET.
define create_environment
$(1)/bin/python -m pip --version 2>/dev/null | grep -qF "(python $(PYTHON_VERSION))" \
	|| $(PYTHON) -m venv --clear $(1)
$(if $(TORCH),$(1)/bin/$(INSTALL) $(TORCH_INDEX) torch)
$(1)/bin/$(INSTALL) $(2)
$(1)/bin/$(INSTALL) --no-deps unbabel-comet
endef

.PHONY: install install-fairseq demo test test-unit lint bench

install: .venv/installed-pipelines
install-fairseq: install .venv/installed-fairseq

demo: .venv/installed
	$(BIN)/comet-score -s examples/source.txt -t examples/good.txt examples/poor.txt --model sau-ensemble

test: install-fairseq
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

test-unit: install
	HF_HUB_OFFLINE=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile tests/unit

lint: install-fairseq
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# docs/speed.md describes these benchmarks. The machine must be idle while they run.
bench: install .venv-peers/installed
	$(BIN)/python -m benchmarks.speed.built_in $(DATA)
	$(BIN)/python -m benchmarks.speed.scoring $(DATA) $(BENCH_MODELS)
	$(BIN)/python -m benchmarks.speed.commands $(DATA)
	$(BIN)/python -m benchmarks.speed.training $(DATA)/ccmt/zh-en

.venv/installed: .python-version pyproject.toml setup.py constraints.txt
	$(call create_environment,.venv,--editable .)
	touch $@

# pip reports COMET's pins as conflicts. The tests use mbrs, which depends on COMET.
.venv/installed-extras: .venv/installed
	$(PIP) --no-warn-conflicts --editable '.[$(EXTRAS)]'
	$(PIP) --no-deps mbrs
	touch $@

# spaCy's pipelines are not on PyPI. They are on conda-forge, and in spaCy's own releases.
.venv/installed-pipelines: .venv/installed-extras
ifneq ($(shell command -v micromamba),)
	rm -rf .venv/pipelines
	micromamba create --yes --quiet --no-deps --prefix $(CURDIR)/.venv/pipelines \
		--channel conda-forge $(PIPELINES:%=spacy-model-%=3.8.0)
	cp -R .venv/pipelines/*_core_web_sm* .venv/lib/python*/site-packages/
	rm -rf .venv/pipelines
else
	for name in $(PIPELINES); do $(BIN)/python -m spacy download $$name || exit; done
endif
	touch $@

# fairseq compiles against torch. An isolated build would download a second copy of it.
.venv/installed-fairseq: .venv/installed-extras
	$(if $(TORCH),$(PIP) $(TORCH_INDEX) torchaudio)
	$(PIP) --no-warn-conflicts cython wheel
	$(PIP) --no-warn-conflicts --no-build-isolation --editable '.[fairseq]'
	touch $@

.venv-peers/installed: .python-version pyproject.toml constraints.txt benchmarks/speed/peers.txt
	$(call create_environment,.venv-peers,--editable . --requirement benchmarks/speed/peers.txt)
	touch $@
