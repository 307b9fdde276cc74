# `make help` lists the targets. CFLAGS, CPPFLAGS, LDFLAGS, PREFIX and DESTDIR are yours to set.
VERSION := 0.1.0
BUILD   ?= build
PREFIX  ?= /usr/local
CFLAGS  ?= -O2 -g
PKG_CONFIG ?= pkg-config

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

# Expanded by the recipe's shell, so that `make deps smoke` finds what it has just installed.
PACKAGES    := libcjson libcrypto hwloc liburing libpcre2-8
WARNINGS    := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla \
               -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings $(if $(WERROR),-Werror)
SB_CPPFLAGS  = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Ilib -I. \
               $$($(PKG_CONFIG) --cflags $(PACKAGES) | sed 's/-I/-isystem /g')
SB_CFLAGS   := -std=c11 -pthread -ffp-contract=off $(WARNINGS)
SB_LIBS      = $$($(PKG_CONFIG) --libs $(PACKAGES)) -lcsv -lm -ldl -pthread

include mk/deps.mk mk/cuda.mk

LIB_SOURCES := $(wildcard lib/*/*.c lib/*/*/*.c kernels/*/*.c)
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(BUILD)/%.o) $(CUDA_OBJECTS) $(BUILD)/embedded.o
CMD_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard cmd/*.c))
INJECTED    := lib/soak/tracing/injected
EMBEDDED    := lib/report/html/style.css lib/evidence/workloads-4cfc16d.json $(INJECTED)/node.cjs \
               manifests/builtin.json manifests/default.json \
               $(addprefix kernels/,common.h access.h chase.h pattern.h stream.h transfer.h \
                                    visibility.h visibility_rounds.h) \
               $(sort $(wildcard manifests/readers/*.json platforms/*.json kernels/opencl/*.cl))
LIBRARY     := $(BUILD)/libsimbench.a
PROGRAM     := $(BUILD)/simbench
LINK         = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(LIBRARY) $(SB_LIBS) $(CUDA_LIBS)

# In a bundle, or where it is deployed, a program's libraries lie beside it. LD_LIBRARY_PATH would pass
# to the commands that simbench starts and change what they measure. Unlike DT_RUNPATH, DT_RPATH also
# serves the libraries' own needs. A libgcc_s that came along could be too old for the host's cuBLAS.
library_path = -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/$(1)' -static-libgcc

# Prints one short line in place of the command, unless V=1.
say = $(if $(V),,@printf '  %-5s %s\n' $(1) $@;)

# Replaces $@ by $@.new only if they differ, so that nothing is rebuilt for no reason.
update = if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

.PHONY: all smoke docs clean help FORCE
all: $(PROGRAM) ## build the program and libsimrt; CUDA=0 leaves out the GPU code

smoke: $(PROGRAM) ## run the default campaign
	$(PROGRAM) run --execute

docs: $(PROGRAM) ## write docs/reference.md from the program's tables
	$(PROGRAM) reference > docs/reference.md

clean: ## remove the build folder
	rm -rf $(BUILD)

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile mk/*.mk | expand -t 19

$(PROGRAM): $(CMD_OBJECTS) $(LIBRARY)
	$(call say,LINK)$(LINK) $(call library_path,lib)

$(LIBRARY): $(LIB_OBJECTS)
	$(call say,AR)rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(call say,CC)$(CC) $(SB_CPPFLAGS) $(CUDA_CPPFLAGS) $(CPPFLAGS) $(SB_CFLAGS) $(PIC) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/embedded.o: $(BUILD)/embedded.c $(BUILD)/settings
	$(call say,CC)$(CC) -Ilib $(CFLAGS) -c -o $@ $<

$(BUILD)/embedded.c: $(BUILD)/preload.so FORCE
	@sh mk/embed.sh $(VERSION) $(wildcard $(EMBEDDED)) $(INJECTED)/preload.so=$< > $@.new && $(update)

# It runs inside other programs' malloc, so it takes no CFLAGS, which may ask for a sanitizer.
$(BUILD)/preload.so: $(wildcard $(INJECTED)/*.[ch]) $(BUILD)/settings
	$(call say,CC)$(CC) -D_GNU_SOURCE -Ilib $(SB_CFLAGS) -O2 -fPIC -fno-plt -fasynchronous-unwind-tables \
		-shared -static-libgcc -s -Wl,-z,now -o $@ $(filter %.c,$^) -ldl

# Everything is rebuilt when a compiler or a flag changes.
$(BUILD)/settings: FORCE | $(filter deps deps-build deps-integration deps-opencl,$(MAKECMDGOALS))
	$(check_cuda)@mkdir -p $(@D)
	@printf '%s\n' '$(subst ','',$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(WARNINGS) $(CUDA_SETTINGS))' > $@.new && $(update)

include mk/simrt.mk mk/support.mk mk/test.mk mk/install.mk mk/dist.mk mk/bundle.mk \
        mk/portable.mk mk/deb.mk mk/lint.mk

-include $(LIB_OBJECTS:.o=.d) $(CMD_OBJECTS:.o=.d) $(TEST_OBJECTS:.o=.d)
