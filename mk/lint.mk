CLANG_FORMAT ?= clang-format
CLANG_TIDY   ?= clang-tidy
# A Node.js that is not Debian's does not look for Debian's modules.
ESLINT       ?= NODE_PATH=/usr/share/nodejs eslint --format unix

find_files = $(shell find $(wildcard $(1)) -type f \( $(2) \) | sort)
CODE_FILES  := $(call find_files,cmd lib kernels examples tests tools,-name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' -o -name '*.cl')
TIDY_CHECKS := $(patsubst %,tidy/%,$(filter %.c,$(CODE_FILES)))
SHELL_FILES  = $(call find_files,*/ .ci,-name '*.sh' -not -path 'build/*' -not -path '$(BUILD)/*' -o -path .ci/run)
PYTHON_TOOLS = $(call find_files,$(filter-out tests/ build/ $(BUILD)/,$(wildcard */)),-name '*.py')

.PHONY: lint lint-format lint-scripts format $(TIDY_CHECKS)
lint: lint-format lint-scripts $(TIDY_CHECKS) ## check the style; `make tidy/FILE.c` checks one file

format: ## rewrite the C, CUDA and OpenCL sources in the project's style
	@$(CLANG_FORMAT) -i $(CODE_FILES)

lint-format:
	$(call say,STYLE)$(CLANG_FORMAT) --dry-run --Werror $(CODE_FILES)

lint-scripts:
	$(call say,STYLE)shellcheck $(SHELL_FILES)
	@$(ESLINT) $(call find_files,lib tools,-name '*.cjs')
	@$(PYTHON) -m flake8 tests $(PYTHON_TOOLS)
	$(if $(PYTHON_TOOLS),@$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy $(PYTHON_TOOLS))

tidy/examples/% tidy/tools/cholesky/simrt.c: SB_CPPFLAGS += -Ilib/runtime
tidy/tools/cholesky/starpu.c: SB_CPPFLAGS += $$($(PKG_CONFIG) --cflags starpu-1.3 | sed 's/-I/-isystem /g')
tidy/tests/cli/%: SB_CPPFLAGS += -Ilib/runtime

# Without carets, clang does not count aloud the warnings that it hides in system headers.
$(TIDY_CHECKS): tidy/%:
	$(call say,TIDY)$(CLANG_TIDY) --quiet $* -- $(SB_CPPFLAGS) $(CUDA_CPPFLAGS) $(CPPFLAGS) -std=c11 \
		-fno-caret-diagnostics
