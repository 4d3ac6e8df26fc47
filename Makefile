# Everything is set up in .venv. Nothing here needs root.
PYTHON ?= python3
BIN := .venv/bin
CORE := pyproject.toml CMakeLists.txt $(shell find cpp/include cpp/src cpp/bindings cpp/cmake -type f)
CXX_FILES := $(shell find cpp bench/cpp examples/cpp -name '*.cpp' -o -name '*.hpp')
CMAKE := PATH="$(CURDIR)/$(BIN):$$PATH" cmake

.PHONY: demo install test test-long lint cpp-test cpp-example bench bench-cpp scale clean

demo: install
	$(BIN)/dprime run burgess-judy-2007 --out results/demo --overwrite

install: .venv/.core

PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup
test: .venv/.test
	$(PYTEST) -m 'not long'

test-long: .venv/.test
	$(PYTEST) -m long

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)

# Needs doctest. SANITIZE is such as address,undefined, and CXX such as clang++.
comma := ,
CPP_TESTS := build/tests-$(notdir $(CXX))-$(subst $(comma),-,$(SANITIZE))
cpp-test: .venv/.native
	$(CMAKE) -S . -B $(CPP_TESTS) -G Ninja -DDPRIME_TESTS=ON -DDPRIME_SANITIZE=$(SANITIZE) \
		$(if $(SANITIZE),-DCMAKE_CXX_FLAGS_RELEASE=-O1,-DDPRIME_WERROR=ON -DDPRIME_BENCHMARKS=ON)
	$(CMAKE) --build $(CPP_TESTS)
	$(BIN)/ctest --test-dir $(CPP_TESTS) --output-on-failure

cpp-example: .venv/.native
	$(CMAKE) -S . -B build/core -G Ninja -DDPRIME_FFTW=system
	$(CMAKE) --build build/core
	$(CMAKE) --install build/core --prefix build/installed
	$(CMAKE) -S examples/cpp -B build/example -G Ninja -DCMAKE_PREFIX_PATH="$(CURDIR)/build/installed"
	$(CMAKE) --build build/example
	build/example/detect_disk

# Two of these variables would hold the BLAS peer to slower kernels. The third would have every
# command compile dprime's source anew, which an installed package never does.
bench: .venv/.bench build/pylinac/.installed bench-cpp
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE -u PYTHONDONTWRITEBYTECODE \
		$(BIN)/pytest bench --benchmark-quiet

bench-cpp: .venv/.native
	$(CMAKE) -S . -B build/bench -G Ninja -DDPRIME_BENCHMARKS=ON
	$(CMAKE) --build build/bench --target run_benchmarks

scale: .venv/.core
	$(BIN)/python bench/scale.py

clean:
	rm -rf .venv build

# pylinac needs an older pydicom than dprime does.
build/pylinac/.installed:
	$(PYTHON) -m venv build/pylinac
	build/pylinac/bin/pip install pylinac
	touch $@

.venv/.pip:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install 'pip>=25.1'
	touch $@

# The install is editable, so only a change to the core builds it again.
.venv/.core: $(CORE) .venv/.pip
	$(BIN)/pip install --editable '.[all]'
	touch $@

.venv/.test .venv/.lint .venv/.bench .venv/.native: .venv/.%: .venv/.core
	$(BIN)/pip install --group $*
	touch $@
