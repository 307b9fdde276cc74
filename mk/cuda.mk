# Finds nvcc and compiles the .cu files. CUDA=0 turns it off; CUDA=1 insists on it.
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard $(CUDA_HOME)/bin/nvcc /usr/local/cuda/bin/nvcc))
CUDA ?= $(if $(NVCC),1,0)

ifeq ($(CUDA),1)
ifeq ($(NVCC),)
$(error CUDA=1, but nvcc was not found: put it on PATH or set NVCC)
endif

# The runtime asks cudaStreamGetCaptureInfo for the graph, which it gives from CUDA 12.0 on.
OLDEST_CUDA  := 12
CUDA_VERSION := $(shell $(NVCC) --version | sed -n 's/.*release \([0-9][0-9.]*\).*/\1/p')

# In a recipe, so that targets which compile nothing still work.
check_cuda = $(if $(shell echo '$(CUDA_VERSION)' | awk '$$1 >= $(OLDEST_CUDA)'),,$(error \
    the GPU code needs CUDA $(OLDEST_CUDA).0 or later, but $(NVCC) \
    $(if $(CUDA_VERSION),is from CUDA $(CUDA_VERSION),gives no version): \
    set NVCC to a newer one, or CUDA=0 to leave the GPU code out))

# Machine code for each architecture from sm_75 up, and the newest one's PTX for later GPUs. It is
# compressed, since the program and most GPU tests each hold all of it, and a bundle has 40 MiB.
CUDA_ARCHS ?= $(shell $(NVCC) --list-gpu-code 2>/dev/null | sed -n 's/^sm_\([0-9]*\)$$/\1/p' | sort -n | awk '$$1 >= 75')
CUDA_ARCHS := $(CUDA_ARCHS)
GENCODE    := $(foreach arch,$(CUDA_ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
              -gencode arch=compute_$(lastword $(CUDA_ARCHS)),code=compute_$(lastword $(CUDA_ARCHS)) \
              -Xfatbin=-compress-all
NVCCFLAGS  ?= -O3

CUDA_ROOT     := $(abspath $(dir $(realpath $(NVCC)))..)
CUDA_OBJECTS  := $(patsubst %.cu,$(BUILD)/%.cu.o,$(wildcard lib/*/*.cu lib/*/*/*.cu kernels/*/*.cu))
CUDA_CPPFLAGS := -DSB_HAVE_CUDA
CUDA_RUNTIME  := -L$(CUDA_ROOT)/lib64 -L$(CUDA_ROOT)/lib -lcudart_static -lrt
CUDA_LIBS     := $(CUDA_RUNTIME) -l:libstdc++.a
CUDA_SETTINGS := $(NVCC) $(NVCC_HOST) $(NVCCFLAGS) $(GENCODE)

$(BUILD)/%.cu.o: %.cu $(BUILD)/settings
	@mkdir -p $(@D)
	$(call say,NVCC)$(NVCC) $(addprefix -ccbin=,$(NVCC_HOST)) -std=c++17 -Ilib -I. \
		$(CUDA_CPPFLAGS) $(GENCODE) $(NVCCFLAGS) \
		-Xcompiler -Wall,-Wextra$(if $(WERROR),$(comma)-Werror -Werror all-warnings) \
		$(addprefix -Xcompiler=,$(PIC)) -MMD -MP -MF $(@:.o=.d) -c -o $@ $<
comma := ,
endif
