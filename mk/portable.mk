# The bundle again, built by conda-forge's compiler against the glibc of RHEL 8.
OLDEST_GLIBC := 2.28
PORTABLE     ?= $(BUILD)/portable
TOOLCHAIN    ?= $(PORTABLE)/toolchain

toolchain = $(abspath $(TOOLCHAIN))

.PHONY: portable-bundle
portable-bundle: $(TOOLCHAIN)/ready ## the same for any host with glibc 2.28 or later; needs micromamba
	@PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR='$(toolchain)/lib/pkgconfig' $(MAKE) --no-print-directory bundle \
		BUILD=$(PORTABLE) CC=$(toolchain)/bin/cc NVCC_HOST=$(toolchain)/bin/c++ \
		PKG_CONFIG='$(PKG_CONFIG) --define-prefix' LDFLAGS='-Wl,-rpath-link,$(toolchain)/lib $(LDFLAGS)' \
		BUNDLE_LIBRARY_PATH=$(toolchain)/lib BUNDLE_GLIBC=$(OLDEST_GLIBC)

$(TOOLCHAIN)/ready: mk/portable-toolchain.sh | $(filter deps deps-build,$(MAKECMDGOALS))
	@rm -f $(PORTABLE)/settings
	CC='$(CC)' sh $< '$(toolchain)' $(OLDEST_GLIBC)
	@touch $@
