DIST := $(BUILD)/simbench-$(VERSION).tar.gz

# Times, owners, modes and order all come from the commit, so that it always gives the same bytes.
.PHONY: dist
dist: ## write a source tarball of the last commit into the build folder
	$(if $(wildcard .git),,$(error make dist needs a git checkout))
	@git diff --quiet HEAD || echo 'The tarball holds the last commit, without your changes.' >&2
	@mkdir -p $(BUILD)
	@git -c tar.umask=0022 -c core.autocrlf=false -c core.eol=lf -c tar.tar.gz.command='gzip -9n' \
		archive --prefix=simbench-$(VERSION)/ --output=$(DIST) HEAD
	@sha256sum $(DIST)
