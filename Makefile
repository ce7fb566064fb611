# Every target installs what it needs first, the Python packages into $(VENV).

PYTHON ?= python3
VENV ?= .venv
BUILD ?= build/dev
BUILD_TYPE ?= Release
TESTS ?= ON

BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
export PYTHONPATH = $(abspath $(BUILD))/site
export CCACHE_BASEDIR := $(CURDIR)

CONFIGURE = $(BIN)/cmake -G Ninja -S . --log-level=WARNING -DCUSPID_WERROR=ON \
	-DCMAKE_CXX_COMPILER_LAUNCHER=$(shell command -v ccache)
BUILD_TOOLS = $(VENV)/requirements-dev.txt $(VENV)/requirements-bindgen.txt
CPP_FILES = git ls-files -co --exclude-standard '*.cpp' '*.hpp' '*.h' '*.cu' '*.c'

# Python finds NVIDIA's wheels by itself; C++ programs are pointed at them.
SITE = $$(echo $(abspath $(VENV))/lib/python3*/site-packages)
WHEELS = $(SITE)/nvidia/cu13
WITH_WHEELS = CUDA_PATH=$(WHEELS)

# Installs system packages, given their names for dnf and then for apt.
install = as_root=$$([ "$$(id -u)" = 0 ] || echo sudo); \
	if command -v dnf >/dev/null; then $$as_root dnf install -y $(1); \
	else $$as_root apt-get update && $$as_root apt-get install -y $(2); fi

.PHONY: build demo test bench fuzz sanitize sanitize-python coverage check-dist wheels test-wheels reference lint tidy portable format googletest

build: $(BUILD)/build.ninja
	$(BIN)/ninja -C $(BUILD) $(TARGETS)

# It needs neither the bindings nor the stubs, and optimising would take most of the build's time.
demo: BUILD = build/demo
demo:
	@$(MAKE) --no-print-directory build BUILD=$(BUILD) BUILD_TYPE=None TESTS=OFF TARGETS=_core \
		BUILD_TOOLS=$(VENV)/requirements-dev.txt
	@if [ -z "$$CUSPID_DEVICE" ] && ! python -c 'import cuspid.core; cuspid.core.Device()' 2>/dev/null; then \
		echo "There is no GPU here, so the demo runs on the CPU device (CUSPID_DEVICE=cpu)."; \
		export CUSPID_DEVICE=cpu; \
	fi; python examples/saxpy.py

# The suite runs twice: on the CPU device, and with NVIDIA's compilers and whatever GPU there is.
test: export CUSPID_TEST_CUDA_12 = $(abspath $(VENV))/cuda12
test: export CUSPID_TEST_CLIENTS = $(abspath $(VENV))/clients
test: build $(VENV)/requirements-test.txt $(VENV)/cuda12 $(VENV)/clients
	$(WITH_WHEELS) ctest --test-dir $(BUILD) --verbose
	CUSPID_DEVICE=cpu $(WITH_WHEELS) python -m pytest -q -n auto --maxprocesses 8
	CUSPID_DEVICE=gpu $(WITH_WHEELS) python -m pytest -q -n auto --maxprocesses 8

bench: build
	$(BIN)/python -m bench --json $(BUILD)/bench.json

# These builds have no Python in them, and leave out NVRTC, whose leaks are not the project's.
sanitize: sanitize-address,undefined sanitize-thread
sanitize-%: $(VENV)/requirements-dev.txt googletest
	$(CONFIGURE) -B build/$(subst $(comma),-,$@) -DCMAKE_BUILD_TYPE=None -DCUSPID_PYTHON=OFF -DCUSPID_TESTS=ON \
		-DCUSPID_SANITIZE=$* -DCUSPID_CUDA_INCLUDE_DIR=$(WHEELS)/include \
		-DCUSPID_DLPACK_INCLUDE_DIR=$(SITE)/tvm_ffi/3rdparty/dlpack/include
	$(BIN)/ninja -C build/$(subst $(comma),-,$@) cuspid_cpu cuspid_tests
	CUSPID_CPU_NVRTC=0 $(WITH_WHEELS) ctest --test-dir build/$(subst $(comma),-,$@) --verbose -R cpu_device
comma := ,

# Needs micromamba. The sanitizer must be loaded first, but not into the compilers that the tests start.
sanitize-python: FREE = build/free-threaded
sanitize-python:
	test -d $(FREE)/python || micromamba create -qy --override-channels -c conda-forge -p $(abspath $(FREE))/python \
		python-freethreading=3.14
	$(MAKE) build PYTHON=$(FREE)/python/bin/python VENV=$(FREE)/venv BUILD=$(FREE) BUILD_TYPE=None TESTS=OFF \
		TARGETS=bindings CMAKE_OPTIONS=-DCUSPID_SANITIZE=thread
	CUSPID_DEVICE=cpu CUSPID_CPU_NVRTC=0 PYTHONPATH=$(FREE)/site \
		TSAN_OPTIONS=suppressions=tests/stand_ins/python_locks.supp LD_PRELOAD=$$($(CXX) -print-file-name=libtsan.so) \
		$(FREE)/venv/bin/python -c 'import os, sys, pytest; del os.environ["LD_PRELOAD"]; sys.exit(pytest.main())' \
		-qs tests/python/core/test_threads.py -k what_others_close

# Needs clang. What a fuzzer has learned stays in its folder for the next run.
FUZZ_SECONDS ?= 60
fuzz: fuzz-image fuzz-cache_entry fuzz-include_scan fuzz-declarations fuzz-kernel_scan fuzz-signatures \
	fuzz-debug_information
fuzz-%: $(VENV)/requirements-dev.txt
	CXX=clang++ $(CONFIGURE) -B build/fuzz -DCUSPID_PYTHON=OFF -DCUSPID_FUZZ=ON -DCUSPID_SANITIZE=address,undefined \
		-DCUSPID_CUDA_INCLUDE_DIR=$(WHEELS)/include
	$(BIN)/ninja -C build/fuzz fuzz_$*
	mkdir -p build/fuzz/corpus/$*
	build/fuzz/bin/fuzz_$* -dict=fuzz/tokens.dict -max_total_time=$(FUZZ_SECONDS) -timeout=2 \
		-artifact_prefix=build/fuzz/ build/fuzz/corpus/$*

coverage: BUILD = build/coverage
coverage: $(VENV)/requirements-lint.txt
	CXXFLAGS='--coverage -fprofile-update=atomic' $(MAKE) build BUILD=$(BUILD) BUILD_TYPE=None
	find $(BUILD) \( -name '*.gcda' -o -name '.coverage*' \) -delete
	COVERAGE_PROCESS_START=$(CURDIR)/pyproject.toml COVERAGE_FILE=$(abspath $(BUILD))/.coverage \
		$(MAKE) test BUILD=$(BUILD)
	$(BIN)/gcovr $(BUILD) --filter '(src|include|cpu/src|python/src)/' --exclude-noncode-lines \
		--merge-lines --merge-mode-functions merge-use-line-min --sort uncovered-number
	export COVERAGE_FILE=$(BUILD)/.coverage; coverage combine -q && coverage report

# Each of the three ways to install compiles everything once.
WAYS ?= wheel sdist git
check-dist:
	tests/distribution/check.sh "$$($(PYTHON) -c 'import sys; print(sys._base_executable)')" $(WAYS)

# packaging/Makefile has the options, such as ARCH=aarch64 and PYTHONS=3.12.
wheels test-wheels: $(BUILD_TOOLS) $(VENV)/requirements-wheels.txt
	$(MAKE) -f packaging/Makefile $@ CUDA_HEADERS=$(WHEELS)/include

# With --quiet, MkDocs would let a broken link pass.
reference: build $(VENV)/requirements-reference.txt $(VENV)/requirements-lint.txt
	@command -v doxygen >/dev/null || { echo "Installing Doxygen."; $(call install,doxygen,doxygen); }
	mkdocs build -f reference/mkdocs.yml -d $(CURDIR)/build/reference
	doxygen reference/Doxyfile
	@echo "Open build/reference/index.html."

lint: build $(VENV)/requirements-lint.txt
	$(CPP_FILES) | xargs clang-format --dry-run -Werror
	ruff check . && ruff format --check -q .
	PYTHONPATH= mypy

# It reads the build's units, each of which is a folder of the project, and the examples.
tidy: build $(VENV)/requirements-lint.txt
	{ grep -rlE -m1 --include='*.cpp' '^#include "[^"]*\.cpp"' $(BUILD); ls examples/*.cpp; } | \
		xargs -n1 -P$$(nproc) clang-tidy --quiet --config-file=.clang-tidy -p $(BUILD)

# A port to Windows should need src/os alone.
portable: $(BUILD)/build.ninja
	@command -v $(MINGW) >/dev/null || { $(call install,mingw64-gcc-c++,g++-mingw-w64-x86-64-posix); }
	ls $(BUILD)/src/cuspid_*.cpp | grep -v cuspid_os.cpp | xargs -n1 -P$$(nproc) \
		$(MINGW) -std=c++20 -fsyntax-only -w -Iinclude -Isrc -isystem $(WHEELS)/include
MINGW = x86_64-w64-mingw32-g++$(if $(shell command -v dnf),,-posix)

format: $(VENV)/requirements-lint.txt
	$(CPP_FILES) | xargs clang-format -i
	ruff check --fix-only -q . && ruff format -q .

googletest:
	@echo '#include <gmock/gmock.h>' | $(CXX) -x c++ -E - >/dev/null 2>&1 || { \
		echo "Installing GoogleTest, which the C++ tests need."; \
		$(call install,gtest-devel gmock-devel,libgtest-dev libgmock-dev); }

$(BUILD)/build.ninja: | $(BUILD_TOOLS) $(if $(filter ON,$(TESTS)),googletest)
	$(CONFIGURE) -B $(BUILD) -DCMAKE_BUILD_TYPE=$(BUILD_TYPE) -DCUSPID_TESTS=$(TESTS) \
		-DPython_EXECUTABLE=$(BIN)/python $(CMAKE_OPTIONS)

$(VENV)/cuda12 $(VENV)/clients: $(VENV)/%: requirements-%.txt | $(VENV)/bin/python
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --no-compile --target $@ -r $<
	mkdir -p $@ && touch $@

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

# The copy records what is installed.
$(VENV)/requirements-%.txt: requirements-%.txt | $(VENV)/bin/python
	@cmp -s $< $@ || { echo "Installing $< into $(VENV)."; $(BIN)/python -m pip install --quiet -r $<; }
	@cp $< $@
