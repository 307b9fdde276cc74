BUILD_PACKAGES := gcc libc6-dev make pkg-config git libcjson-dev libcsv-dev libssl-dev \
                  libhwloc-dev uthash-dev libcurl4-openssl-dev liburing-dev libpcre2-dev \
                  opencl-c-headers
TEST_PACKAGES  := check python3-pytest python3-pytest-xdist \
                  python3-jsonschema locales openssl zsh man-db cmark-gfm cmake libomp-dev \
                  g++ nodejs golang-go default-jdk-headless libjemalloc2 libtcmalloc-minimal4
# Debian 12 has promtool in the package prometheus.
SERVER_PACKAGES := nginx-light apache2-bin prometheus-pushgateway prometheus openssh-server \
                   openssh-client slurmctld slurmd slurm-client munge chromium iproute2 \
                   openmpi-bin libopenmpi-dev
# Those whose output a reader reads.
TOOL_PACKAGES := libbenchmark-dev cargo librust-criterion-dev python3-pytest-benchmark hyperfine \
                 linux-perf fio iperf3
# Debian's lacks Intel's unified shared memory.
POCL      ?= $(BUILD)/pocl
SEAWEEDFS ?= $(BUILD)/seaweedfs
# Those of RHEL 8, Ubuntu 20.04 and Ubuntu 22.04.
LIBCURLS     ?= $(BUILD)/libcurl
OLD_LIBCURLS := $(foreach version,7.61.1 7.68.0 7.81.0,$(LIBCURLS)/$(version)/lib/libcurl.so.4)

.PHONY: deps
deps: ## install the Debian or Ubuntu packages that are missing
	@sh mk/apt-install.sh $(BUILD_PACKAGES) $(TEST_PACKAGES)

# nvcc is never installed here, but if it is there, it needs a C++ compiler.
.PHONY: deps-build
deps-build: ## only those that the build needs
	@sh mk/apt-install.sh $(BUILD_PACKAGES) $(if $(CUDA_OBJECTS),g++)

.PHONY: deps-integration
deps-integration: deps $(SEAWEEDFS)/bin/weed $(OLD_LIBCURLS) ## also install the servers, tools and browser for check-integration
	@sh mk/apt-install.sh $(SERVER_PACKAGES) $(TOOL_PACKAGES)

.PHONY: deps-opencl
deps-opencl: deps $(POCL)/etc/OpenCL/vendors/pocl.icd ## also install PoCL for check-opencl
	@sh mk/apt-install.sh ocl-icd-libopencl1

# Installs the packages $(2) into the folder $(1). They take turns under `make -j`, since one
# micromamba may rewrite the cached index that another is reading.
from_conda_forge = $(if $(shell command -v micromamba),,$(error $(2) comes from conda-forge: install micromamba)) \
    flock mk/deps.mk micromamba create --quiet --yes --prefix '$(abspath $(1))' --override-channels --channel conda-forge $(2)

$(SEAWEEDFS)/bin/weed:
	$(call from_conda_forge,$(SEAWEEDFS),'seaweedfs>=4.18')

# With OpenSSL 1, they do not meet the program's own libcrypto.
$(LIBCURLS)/%/lib/libcurl.so.4:
	$(call from_conda_forge,$(LIBCURLS)/$*,libcurl=$* 'openssl<3')

$(POCL)/etc/OpenCL/vendors/pocl.icd:
	$(call from_conda_forge,$(POCL),'pocl-cpu>=7')
