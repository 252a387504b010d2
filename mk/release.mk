# Release builds, for glibc 2.17 on both processors, and their tests. They are made on x86-64.
ARCHES := amd64 arm64
DIST := $(BUILD)/dist
triple_amd64 := x86_64-linux-gnu
triple_arm64 := aarch64-linux-gnu
toolchain = $(abspath $(BUILD))/toolchain-$(1)

# $(call make_for,ARCH)
make_for = $(MAKE) BUILD=$(BUILD)/$(1) CC=$(call toolchain,$(1))/cc AR=$(triple_$(1))-ar \
           CFLAGS='-O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2 -ffile-prefix-map=$(CURDIR)=.'

$(abspath $(BUILD))/toolchain-%/cc: packaging/toolchain
	packaging/toolchain $* $(@D) $(LIBRARY_PACKAGES) libcmocka-dev libcmocka0 \
	  $(DECODER_PACKAGES_$(firstword $(subst -, ,$(triple_$*))))

.PHONY: dist $(addprefix dist-,$(ARCHES)) test-arm64 test-gcc7 test-gcc13 test-install
dist: $(addprefix dist-,$(ARCHES)) ## make a tarball and a .deb for amd64 and arm64

$(addprefix dist-,$(ARCHES)): dist-%: $(abspath $(BUILD))/toolchain-%/cc
	rm -rf $(BUILD)/$*/stage
	+$(call make_for,$*) install DESTDIR=$(BUILD)/$*/stage PREFIX=/usr LIBDIR=/usr/lib/$(triple_$*)
	$(triple_$*)-strip --remove-section=.comment $(BUILD)/$*/stage/usr/bin/* \
	  $(BUILD)/$*/stage/usr/lib/*/*.so
	packaging/pack $(BUILD)/$*/stage $* $(VERSION) $(DIST)

ARM64_LIBRARIES = $(call toolchain,arm64)/debian/usr/lib/$(triple_arm64)

# Variants that repeat processor-independent logic run only natively, with the default compiler.
NATIVE_ONLY := test_audit_generated or test_generated_program or separately_compiled_kernels or \
               reduction_that_assumes or (test_audit and (debug or no-ptx))

test-arm64: dist-arm64 sim testkernels call-tests ## run the tests on the arm64 release, under qemu and glibc 2.17
	ln -sf $(ARM64_LIBRARIES)/libcmocka.so.0 $(call toolchain,arm64)/glibc/lib64/
	+$(call make_for,arm64) test NVCC12= NATIVE_BUILD=$(abspath $(BUILD)) NVCCFLAGS='-target-dir x86_64-linux' \
	  TESTFLAGS="-k 'not ($(NATIVE_ONLY))'" \
	  EMULATOR='qemu-aarch64 -L $(call toolchain,arm64)/glibc' \
	  TESTED_LIBRARY=$(BUILD)/arm64/stage/usr/lib/$(triple_arm64)/libcudaguard.so

GCC7 := $(abspath $(BUILD))/gcc7-toolchain

$(GCC7)/bin/make:
	micromamba create --quiet --yes --prefix $(GCC7) --channel conda-forge \
	  gcc_impl_linux-64=7.5 sysroot_linux-64=2.17 make=4.2

test-gcc7: $(GCC7)/bin/make $(abspath $(BUILD))/toolchain-amd64/cc sim testkernels ## build with JetPack 4's compiler, and test that library
	MAKEFLAGS= $< --silent -j$(shell nproc) all BUILD=$(BUILD)/gcc7 CC=$(GCC7)/bin/x86_64-conda-linux-gnu-gcc \
	  CPPFLAGS='-isystem $(call toolchain,amd64)/debian/usr/include' \
	  LDFLAGS='-L$(call toolchain,amd64)/debian/usr/lib/$(triple_amd64)'
	LIBRARY=$(abspath $(BUILD))/gcc7/libcudaguard.so $(RUN_TESTS) tests/guard -k 'not (thread_sanitizer or $(NATIVE_ONLY))'

GCC13 := $(abspath $(BUILD))/gcc13-toolchain

$(GCC13)/bin/gcc:
	micromamba create --quiet --yes --prefix $(GCC13) --channel conda-forge gcc=13

test-gcc13: $(GCC13)/bin/gcc $(CALLS_OBJ)/signatures.inc ## check that GCC 13 compiles every C file
	$< --sysroot=/ -isystem /usr/include/$(triple_amd64) -fsyntax-only -std=gnu2x $(WARNINGS) $(CG_CPPFLAGS) $(BACKTRACE_CPPFLAGS) \
	  -iquote cli -I$(CALLS_OBJ) -isystem $(CUDA_HOME)/include -DSIM_RUNTIME=13000 $(filter %.c,$(C_FILES))

test-install: dist sim testkernels ## install from the packages and from a clone, and use each
	$(RUN_TESTS) tests/install/check_install.py
