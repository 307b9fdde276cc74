BUILD_PACKAGES := gcc libc6-dev make pkg-config git libcjson-dev libcsv-dev libssl-dev \
                  libhwloc-dev uthash-dev libcurl4-openssl-dev
TEST_PACKAGES  := check python3-pytest python3-jsonschema locales openssl

# nvcc is never installed here, but if it is there, it needs a C++ compiler.
.PHONY: deps
deps: ## install the Debian or Ubuntu packages that are missing
	@sh mk/apt-install.sh $(BUILD_PACKAGES) $(TEST_PACKAGES) $(if $(CUDA_OBJECTS),g++)
