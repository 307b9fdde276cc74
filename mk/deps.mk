BUILD_PACKAGES := gcc libc6-dev make pkg-config git libcjson-dev libcsv-dev libssl-dev \
                  libhwloc-dev uthash-dev libcurl4-openssl-dev liburing-dev libpcre2-dev
TEST_PACKAGES  := check python3-pytest python3-pytest-xdist \
                  python3-jsonschema locales openssl zsh man-db cmark-gfm \
                  g++ nodejs golang-go default-jdk-headless libjemalloc2 libtcmalloc-minimal4
# Debian 12 has promtool in the package prometheus.
SERVER_PACKAGES := nginx-light apache2-bin prometheus-pushgateway prometheus openssh-server \
                   openssh-client slurmctld slurmd slurm-client munge chromium
# Those whose output a reader reads.
TOOL_PACKAGES := libbenchmark-dev cargo librust-criterion-dev python3-pytest-benchmark hyperfine \
                 linux-perf fio iperf3
SEAWEEDFS ?= $(BUILD)/seaweedfs

.PHONY: deps
deps: ## install the Debian or Ubuntu packages that are missing
	@sh mk/apt-install.sh $(BUILD_PACKAGES) $(TEST_PACKAGES)

# nvcc is never installed here, but if it is there, it needs a C++ compiler.
.PHONY: deps-build
deps-build: ## only those that the build needs
	@sh mk/apt-install.sh $(BUILD_PACKAGES) $(if $(CUDA_OBJECTS),g++)

.PHONY: deps-integration
deps-integration: deps $(SEAWEEDFS)/bin/weed ## also install the servers, tools and browser for check-integration
	@sh mk/apt-install.sh $(SERVER_PACKAGES) $(TOOL_PACKAGES)

$(SEAWEEDFS)/bin/weed:
	$(if $(shell command -v micromamba),,$(error SeaweedFS comes from conda-forge: install micromamba))
	micromamba create --quiet --yes --prefix '$(abspath $(SEAWEEDFS))' --override-channels \
		--channel conda-forge 'seaweedfs>=4.18'
