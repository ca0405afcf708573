PYTHON ?= python3
VENV ?= .venv
# On a cluster, load the site's MPI and leave out the bundled one: make EXTRAS=all
EXTRAS ?= all,mpich
BIN := $(VENV)/bin
INSTALL := FCS_HPC_COMPILE_LATER=1 PIP_COMPILE=0 $(BIN)/python -m pip install --quiet
# In place of pip, which would compile all of the libraries. Python compiles the rest at first use.
unexport PYTHONDONTWRITEBYTECODE
BYTECODE := $(BIN)/python -m compileall -qq -j 0
SELDOM_USED := tests|pip|sympy|mpmath|fontTools|dask/array|dask/dataframe
SOURCES := setup.py $(shell find cython_ext -type f)
BENCHMARKS ?= core answers field points planted survival suites srbench mixed halves knowledge laws equations parallel scorers backends projection racing synergy commands scale kernels causes assessment assessment_ranks peers build

.PHONY: build run test lint sanitize portability fuzz bench clean

build: $(VENV)/.built

# Until `make` has run, it does with this machine's vector path and the libraries of a run.
run: $(or $(wildcard $(VENV)/.built),$(VENV)/.built-for-here)
	$(BIN)/python -m fcs_hpc.run $(or $(ARGS),--max-terms 3)

test: build $(VENV)/.group-test
	$(BIN)/python -m pytest -n 2 $(ARGS)

lint: build $(VENV)/.group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A second build, beside the usual one. Python itself frees little at its exit, hence no leak check.
# The sanitizers' own memory would fail the test of the SVM's.
SANITIZED := $(CURDIR)/build/sanitize/lib
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
WITH_SANITIZERS = PYTHONSAFEPATH=1 PYTHONPATH="$(SANITIZED):$(CURDIR)" ASAN_OPTIONS=detect_leaks=0 \
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so.6)"
KERNEL_TESTS := tests/core tests/learners tests/terms tests/synergy/test_scorers.py tests/fuzz \
	tests/synergy/test_one_result.py tests/construction/test_one_result.py tests/law/test_kernel.py \
	tests/law/test_equation.py tests/baselines tests/responses tests/knowledge \
	--deselect tests/learners/test_svm.py::test_50000_rows_stay_within_the_cache

sanitize: build $(VENV)/.group-test
	CC=gcc CFLAGS="$(SANITIZERS)" LDFLAGS="$(SANITIZERS)" FCS_HPC_OPTIMIZE=-O1 $(BIN)/python setup.py \
		--quiet build --build-base build/sanitize --build-lib "$(SANITIZED)"
	$(WITH_SANITIZERS) $(BIN)/python -m pytest -n 2 -o pythonpath= --capture=sys $(or $(ARGS),$(KERNEL_TESTS))

portability: build $(VENV)/.group-test
	$(BIN)/python -m tests.portability $(ARGS)

FUZZ_SECONDS ?= 180
FUZZED := table typed formula equation knowledge workflow result migrated model state retired terms further
fuzz: build $(VENV)/.group-test $(VENV)/.group-fuzz
	for name in $(or $(ARGS),$(FUZZED)); do \
		$(BIN)/python -m tests.fuzz $$name -max_total_time=$(FUZZ_SECONDS) || exit; done

bench: build $(VENV)/.group-test $(VENV)/.group-bench
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit; done

clean:
	rm -rf build dist *.egg-info fcs_hpc/_core/*.so $(VENV)/.built*

$(VENV)/.started: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "fcs-hpc needs Python 3.11 or newer: make PYTHON=python3.11")'
	@echo "Installing the libraries of a run into $(VENV)" >&2
	test -x $(BIN)/python || $(PYTHON) -m venv --without-pip $(VENV)
	$(PYTHON) -m pip --python $(BIN)/python install --quiet --no-compile pip || $(BIN)/python -m ensurepip
	$(INSTALL) "setuptools>=77" "Cython>=3.1" --editable ".[report]"
	touch $@

$(VENV)/.installed: $(VENV)/.started
	@echo "Installing the extras" >&2
	$(INSTALL) --upgrade pip
	$(INSTALL) --editable ".[$(EXTRAS)]"
	-$(BYTECODE) -x '/($(SELDOM_USED))/' $(VENV)/lib
	touch $@

$(VENV)/.built-for-here: $(SOURCES) | $(VENV)/.started
	@echo "Compiling the searches, and the kernels for this processor" >&2
	FCS_HPC_THIS_MACHINE=1 $(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

$(VENV)/.built: $(SOURCES) | $(VENV)/.installed
	@echo "Compiling the searches, and the kernels for each vector width" >&2
	$(BIN)/python setup.py --quiet build_ext --inplace
	$(BYTECODE) fcs_hpc
	touch $@

$(VENV)/.group-%: pyproject.toml | $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
