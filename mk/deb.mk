DEB_VERSION    ?= $(VERSION)
DEB_MAINTAINER ?= simbench

# dpkg's tools expect the package's files below debian/simbench.
DEB_WORK := $(BUILD)/deb
DEB_ROOT := $(DEB_WORK)/debian/simbench

.PHONY: deb
deb: $(PROGRAM) ## write a package for this release of Debian or Ubuntu into the build folder
	$(if $(shell command -v dpkg-shlibdeps),,$(error make deb needs the package dpkg-dev))
	@rm -rf $(DEB_WORK)
	@umask 022 && $(MAKE) --no-print-directory --silent install DESTDIR=$(DEB_ROOT) PREFIX=/usr \
		ZSHDIR=/usr/share/zsh/vendor-completions
	@sh mk/deb.sh $(DEB_WORK) '$(DEB_VERSION)' '$(subst ','\'',$(DEB_MAINTAINER))' '$(abspath $(BUILD))'
