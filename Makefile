# Every target installs what it needs into $(VENV) first.

PYTHON ?= python3
VENV ?= .venv
BUILD ?= build/dev
BUILD_TYPE ?= Release

export PATH := $(abspath $(VENV))/bin:$(PATH)
export PYTHONPATH := $(abspath $(BUILD))/site
export CCACHE_BASEDIR := $(CURDIR)

WHEELS = $(firstword $(wildcard $(abspath $(VENV))/lib/python3*/site-packages/nvidia/cu13))
CONFIGURE = $(VENV)/bin/cmake -G Ninja -S . --log-level=WARNING -DCUSPID_WERROR=ON -DCMAKE_BUILD_TYPE=$(BUILD_TYPE) \
	-DCMAKE_CXX_COMPILER_LAUNCHER=$(shell command -v ccache)

# Python finds NVIDIA's wheels by itself; C++ programs are pointed at them.
WITH_WHEELS = CUDA_PATH=$(WHEELS)

.PHONY: build test format

build: $(BUILD)/build.ninja
	$(VENV)/bin/ninja -C $(BUILD) $(TARGETS)

# The suite runs twice: on the CPU device, and with NVIDIA's compilers and whatever GPU there is.
test: build
	$(WITH_WHEELS) ctest --test-dir $(BUILD) --verbose
	CUSPID_DEVICE=cpu python -m pytest -q
	CUSPID_DEVICE=gpu python -m pytest -q

format: $(VENV)/requirements-lint.txt
	git ls-files -co --exclude-standard '*.cpp' '*.hpp' '*.h' '*.cu' | xargs clang-format -i
	ruff check --fix-only -q . && ruff format -q .

$(BUILD)/build.ninja: | $(VENV)/requirements-dev.txt $(VENV)/requirements-bindgen.txt
	$(CONFIGURE) -B $(BUILD) -DCUSPID_TESTS=ON -DPython_EXECUTABLE=$(abspath $(VENV))/bin/python

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

# The copy records what is installed.
$(VENV)/requirements-%.txt: requirements-%.txt | $(VENV)/bin/python
	cmp -s $< $@ || $(VENV)/bin/python -m pip install --quiet -r $<
	cp $< $@
