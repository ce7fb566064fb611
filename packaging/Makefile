# Builds and tests the manylinux wheels for one processor. `make wheels` and `make test-wheels` run it.

ARCH ?= $(shell uname -m)
PYTHONS ?= 3.10 3.11 3.12 3.13 3.14 3.14t
BUILD_TYPE ?= Release
DIST ?= dist
PYTEST_OPTIONS ?= -n auto --maxprocesses 8
DEVICES ?= cpu $(if $(EMULATOR),,gpu)

GLIBC := 2.28
GCC := 14
POLICY := manylinux_$(subst .,_,$(GLIBC))_$(ARCH)
CONDA_PLATFORM := linux-$(subst x86_64,64,$(ARCH))
EMULATOR := $(if $(filter $(ARCH),$(shell uname -m)),,qemu-$(ARCH))
# The C++ library of RHEL 8. On Arm the Pythons run with the one that they bring.
OLD_LIBRARIES_x86_64 := libstdcxx-ng=8 libgcc-ng=8

ROOT := $(CURDIR)/build/wheels/$(ARCH)
OUT := $(ROOT)/$(BUILD_TYPE)
TOOLCHAIN := $(ROOT)/toolchain
TOOL := $(TOOLCHAIN)/bin/$(ARCH)-conda-linux-gnu-
SYSROOT := $(TOOLCHAIN)/$(ARCH)-conda-linux-gnu/sysroot
OLD_RUNTIME := $(ROOT)/old_runtime
COMPILERS := $(addprefix $(ROOT)/compilers/,cc gcc c++ g++)
# GCC's own specs lack the RPATH that conda-forge adds.
LINKING := -specs=builtin.specs -pthread -L$(OLD_RUNTIME) -Wl,--exclude-libs,libstdc++.a
# These parts of libstdc++.a hold state that a process must have only once.
STATEFUL := eh_alloc|eh_globals|future|globals_io|ios_init|[a-z0-9+_-]*locale[a-z_-]*|new_handler|system_error

CONDA := micromamba create --quiet --yes --no-pyc --override-channels --channel conda-forge --prefix
TARGET_CONDA := CONDA_OVERRIDE_GLIBC=$(GLIBC) CONDA_SUBDIR=$(CONDA_PLATFORM) $(CONDA)

# In the rules for one Python:
PREFIX = $(ROOT)/python-$*
PYTHON_OF_TARGET = $(PREFIX)/launcher/python
SITE = $(PREFIX)/lib/python$*/site-packages
ABI = cp$(subst .,,$*)
WHEEL = $$(ls -t $(DIST)/cuspid-*-$(ABI)-$(POLICY).whl | head -1)

unexport PYTHONPATH LIBRARY_PATH CPATH CPLUS_INCLUDE_PATH CXXFLAGS LDFLAGS CUDA_PATH CUDA_HOME
unexport CUSPID_DEVICE CUSPID_TEST_CLIENTS CUSPID_TEST_CUDA_12
# These start programs that do not go through the launcher, such as the machine's own nvcc.
LEFT_OUT := gdb_stops
ifneq ($(EMULATOR),)
export CUSPID_NVCC := /none
LEFT_OUT += clang missing_host_compiler venv_beats two_ranks cpp_project
endif
export CMAKE_GENERATOR := Ninja
export CMAKE_CXX_COMPILER_LAUNCHER := $(shell command -v ccache)
WITH_TOOLCHAIN := CXX=$(TOOL)g++ LDFLAGS='$(LINKING) -Wl,-Map=$(OUT)/maps/'

# Writes the script $(1), which hands its arguments to the command $(2).
script = printf '\#!/bin/sh\nexec %s "$$@"\n' "$(2)" >$(1) && chmod +x $(1)

.PHONY: wheels test-wheels library
.NOTPARALLEL:
.SECONDARY:

wheels: $(PYTHONS:%=wheel-%)
test-wheels: $(PYTHONS:%=test-%)

library: $(OLD_RUNTIME)/libstdc++.so
	mkdir -p $(OUT)/maps
	test -f $(OUT)/library/build.ninja || $(WITH_TOOLCHAIN) cmake -S . -B $(OUT)/library --log-level=WARNING \
		-DCUSPID_PYTHON=OFF -DCMAKE_BUILD_TYPE=$(BUILD_TYPE) -DCUSPID_CUDA_INCLUDE_DIR=$(CUDA_HEADERS)
	cmake --build $(OUT)/library
	rm -rf $(OUT)/installed
	cmake --install $(OUT)/library --prefix $(OUT)/installed >/dev/null

wheel-%: library $(ROOT)/python-%/build-requirements
	rm -rf $(OUT)/unchecked
	$(WITH_TOOLCHAIN) PYTHONPATH=$(PREFIX)/build-requirements uv build --wheel --no-build-isolation \
		--python $(PYTHON_OF_TARGET) --out-dir $(OUT)/unchecked -Cbuild-dir=$(OUT)/$(ABI) \
		-Ccmake.build-type=$(BUILD_TYPE) -Ccmake.define.CUSPID_INSTALLED_LIBRARY=$(OUT)/installed
	! grep -E 'libstdc\+\+\.a\(($(STATEFUL))\.o\)$$' $(OUT)/maps/*.map
	PYTHONPATH=$(PREFIX)/build-requirements $(PYTHON_OF_TARGET) -m auditwheel repair \
		--plat $(POLICY) --only-plat --wheel-dir $(DIST) $(OUT)/unchecked/*.whl

# A script sends the library's own child process through the launcher too. With a larger stack that process
# would start itself again, without the launcher.
test-%: $(ROOT)/python-%/launcher/python $(COMPILERS)
	uv pip install --quiet --python $(PYTHON_OF_TARGET) --reinstall-package cuspid $(WHEEL) \
		$(addprefix --requirements requirements-,dev.txt bindgen.txt test.txt)
	uv pip uninstall --quiet --python $(PYTHON_OF_TARGET) cmake ninja  # The next build could not run the target's.
	cd $(SITE)/cuspid/lib && rm -f cuspid_nvrtc.real && mv cuspid_nvrtc cuspid_nvrtc.real && \
		$(call script,cuspid_nvrtc,prlimit --stack=8388608: $(PREFIX)/launcher/run $$PWD/cuspid_nvrtc.real)
	$(PYTHON_OF_TARGET) tests/distribution/use_compilers.py 13
	for device in $(DEVICES); do \
		CUSPID_DEVICE=$$device CUDA_PATH=$(SITE)/nvidia/cu13 PATH=$(ROOT)/compilers:$$PATH \
			$(PYTHON_OF_TARGET) -m pytest -q -k '$(LEFT_OUT:%=not % and) test' $(PYTEST_OPTIONS) || exit; \
	done

# What the tests and the CPU device compile is loaded into that Python, so it needs the same toolchain.
$(ROOT)/compilers/%: $(OLD_RUNTIME)/libstdc++.so
	mkdir -p $(@D)
	$(call script,$@,$(TOOL)$* $(LINKING))

$(OLD_RUNTIME)/libstdc++.so: packaging/old_runtime.py $(TOOLCHAIN)/made
	python $< $(TOOL)g++ $(@D)

$(TOOLCHAIN)/made:
	$(CONDA) $(@D) gxx_impl_$(CONDA_PLATFORM)=$(GCC) sysroot_$(CONDA_PLATFORM)=$(GLIBC)
	touch $@

$(ROOT)/old_libraries/made:
	$(if $(OLD_LIBRARIES_$(ARCH)),$(TARGET_CONDA) $(@D) $(OLD_LIBRARIES_$(ARCH)),mkdir -p $(@D))
	touch $@

$(ROOT)/python-%/made:
	$(TARGET_CONDA) $(@D) libstdcxx $(if $(filter %t,$*),python-freethreading=$(*:t=),python=$* 'python_abi=*=*_$(ABI)')
	touch $@

# It runs a program with the oldest libraries that the wheel promises to work with.
$(ROOT)/python-%/launcher/python: packaging/launcher.sh $(ROOT)/python-%/made $(ROOT)/old_libraries/made $(TOOLCHAIN)/made
	$< $(PREFIX) $(SYSROOT) $(ROOT)/old_libraries/lib $(EMULATOR)

# auditwheel knows only the policies of the processor that it runs on.
$(ROOT)/python-%/build-requirements: pyproject.toml | $(ROOT)/python-%/launcher/python
	python -c 'import build; print(*build.ProjectBuilder(".").build_system_requires, sep="\n")' | \
		uv pip install --quiet --python $(PYTHON_OF_TARGET) --target $@ --requirements - auditwheel
	touch $@
