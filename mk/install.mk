# zsh and sh leave the ~ of PREFIX=~/.local as it is, and so do the quotes below.
ifneq ($(filter ~ ~/%,$(firstword $(PREFIX))),)
override PREFIX := $(patsubst ~%,$(HOME)%,$(PREFIX))
endif

# sudo resets PATH, and the program would be built again without its GPU code.
ifeq ($(filter install,$(MAKECMDGOALS)) $(origin CUDA) $(CUDA),install file 0)
ifneq ($(shell grep -s nvcc $(BUILD)/settings),)
$(error the program was built with nvcc, which is not found now: set NVCC to its path, or CUDA=0)
endif
endif

BINDIR     ?= $(PREFIX)/bin
LIBDIR     ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR    ?= $(PREFIX)/share
MANDIR     ?= $(DATADIR)/man
DOCDIR     ?= $(DATADIR)/doc/simbench
BASHDIR    ?= $(DATADIR)/bash-completion/completions
# zsh looks in site-functions below /usr/local. Below /usr, Debian's looks in vendor-completions.
ZSHDIR     ?= $(DATADIR)/zsh/$(if $(wildcard $(DATADIR)/zsh/vendor-completions),vendor-completions,site-functions)

# The program writes its own man page and completions. In a cross build, name a native build of the
# same source here, or put an emulator in front.
NATIVE_SIMBENCH ?= $(PROGRAM)

install_generated = $(NATIVE_SIMBENCH) reference --format $(1) > "$$page" && \
                    install -D -m 644 "$$page" "$(DESTDIR)$(2)"
install_in_libdir = install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/$(1)"

EXAMPLES := examples/*.c examples/*.cu examples/*.json examples/CMakeLists.txt

.PHONY: install uninstall
install: $(PROGRAM) ## install the program, libsimrt, manuals and shell completion under $(DESTDIR)$(PREFIX)
	install -D -m 755 $(PROGRAM) "$(DESTDIR)$(BINDIR)/simbench"
	install -D -m 644 $(SIMRT_LIBRARY) "$(DESTDIR)$(LIBDIR)/libsimrt.a"
	install -m 644 $(SIMRT_SHARED) "$(DESTDIR)$(LIBDIR)/libsimrt.so.$(VERSION)"
	@cd "$(DESTDIR)$(LIBDIR)" && ln -sf libsimrt.a libsimrt_static.a && \
		ln -sf libsimrt.so.$(VERSION) $(SIMRT_SONAME) && ln -sf $(SIMRT_SONAME) libsimrt.so
	@install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" $(SIMRT_HEADERS)
	@$(simrt_static_pc) | $(call install_in_libdir,pkgconfig/simrt.pc)
	@$(simrt_shared_pc) | $(call install_in_libdir,pkgconfig/simrt-shared.pc)
	@$(foreach file,$(SIMRT_CMAKE),$(call simrt_cmake,$(file)) | $(call install_in_libdir,$(file)) &&) true
	@install -D -m 644 -t "$(DESTDIR)$(DOCDIR)" README.md CHANGELOG.md
	@install -D -m 644 -t "$(DESTDIR)$(DOCDIR)/examples" $(EXAMPLES)
	@install -D -m 644 -t "$(DESTDIR)$(DOCDIR)/docs" $(wildcard docs/*.*)
	@install -D -m 644 -t "$(DESTDIR)$(DOCDIR)/results-schema" results-schema/*.json
	@install -D -m 644 -t "$(DESTDIR)$(DOCDIR)/platforms" platforms/*.json
	@if $(if $(filter file,$(origin NATIVE_SIMBENCH)),! $(PROGRAM) --version >/dev/null 2>&1,false); then \
		echo "$(PROGRAM) does not run here, so the man page and completions are left out." \
			"For those, set NATIVE_SIMBENCH to a simbench that does." >&2; \
	else \
		page=$$(mktemp) && trap 'rm -f "$$page"' EXIT && \
		$(call install_generated,man,$(MANDIR)/man1/simbench.1) && \
		$(call install_generated,bash,$(BASHDIR)/simbench) && \
		$(call install_generated,zsh,$(ZSHDIR)/_simbench); \
	fi

uninstall: ## remove what install has put there
	@rm -f "$(DESTDIR)$(BINDIR)/simbench" "$(DESTDIR)$(MANDIR)/man1/simbench.1" \
		"$(DESTDIR)$(BASHDIR)/simbench" "$(DESTDIR)$(ZSHDIR)/_simbench" \
		$(foreach file,$(SIMRT_FILES),"$(DESTDIR)$(LIBDIR)/$(file)") \
		$(foreach file,$(notdir $(SIMRT_HEADERS)),"$(DESTDIR)$(INCLUDEDIR)/$(file)") \
		$(foreach file,README.md CHANGELOG.md $(wildcard docs/*.* $(EXAMPLES) results-schema/*.json platforms/*.json),"$(DESTDIR)$(DOCDIR)/$(file)")
	@rmdir "$(DESTDIR)$(LIBDIR)/cmake/simrt" $(foreach folder,/docs /examples /results-schema /platforms /,"$(DESTDIR)$(DOCDIR)$(folder)") 2>/dev/null || true
