# The core is everything but the entry points; the command and the tests link parts of it.
CORE := $(BUILD)/libcore.a
CORE_SOURCES := $(filter-out shim/attach/%,$(wildcard shim/*/*.c shim/*/*/*.c))
CORE_LIBS = -Wl,--wrap=dl_iterate_phdr,-u,__wrap_dl_iterate_phdr,--wrap=mmap \
             -Wl,-Bstatic -lyajl_s -lzstd -llz4 $(GCC_LIBS) -Wl,-Bdynamic -static-libgcc -ldl -pthread

$(call objects,shim/callsite/symbols.c shim/callsite/backtrace_state.c): CG_CPPFLAGS += $(BACKTRACE_CPPFLAGS)

# With -O2, GCC spends a tenth of these entry points on moving arguments between registers.
$(call objects,shim/attach/launch_entries.c): LAST_CFLAGS := $(if $(filter -O2 -O3,$(CFLAGS)),-Os)

$(CORE): $(call objects,$(CORE_SOURCES))
	rm -f $@ && $(AR) rcs $@ $^

LIBRARY := $(BUILD)/libcudaguard.so
LIBRARY_SOURCES := $(CORE_SOURCES) $(wildcard shim/attach/*.[cS] shim/attach/*/*.[cS])

# -Bsymbolic: a hook's address must be ours, even where the program defines the same name.
# nodelete: the exit handler and the entries that were handed out outlive any dlclose.
# Binding stays lazy: -z now would add 25 microseconds to every process.
$(LIBRARY): $(call objects,$(LIBRARY_SOURCES)) shim/startup.ld
	$(CC) $(CFLAGS) $(LDFLAGS) -shared $(filter %.o,$^) $(CORE_LIBS) -o $@ -T shim/startup.ld \
	  $(addprefix -Xlinker --version-script=,$(wildcard shim/attach/*.map)) \
	  -Wl,-soname,libcudaguard.so,--exclude-libs,ALL,--gc-sections,-Bsymbolic,--hash-style=gnu \
	  -Wl,-z,nodelete,-z,defs,-z,relro,-z,noexecstack

# The library opens the x86-64 decoder on first use, and looks for it in its own directory first.
ifeq ($(PROCESSOR),x86_64)
$(BUILD)/libZydis.so.4.0:
	@mkdir -p $(@D)
	cp $(call get_system_file,libZydis.so.4.0) $@

$(LIBRARY): | $(BUILD)/libZydis.so.4.0
endif

all: $(LIBRARY)
