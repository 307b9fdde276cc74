# libsimrt: the runtime and what it uses, from the same objects as the program.
SIMRT_LIBRARY := $(BUILD)/libsimrt.a
# A user's own GPU kernels need the second, and that needs the third.
SIMRT_HEADERS := $(addprefix lib/runtime/,simrt.h simrt.cuh simrt_plan.h)
SIMRT_OBJECTS := $(filter $(addprefix $(BUILD)/,lib/runtime/% lib/core/%),$(LIB_OBJECTS))

# It is static, so a user's shared library must be able to take it in.
$(SIMRT_OBJECTS): private PIC := -fPIC

$(SIMRT_LIBRARY): $(SIMRT_OBJECTS)
	$(call say,AR)rm -f $@ && $(AR) rcs $@ $^

$(PROGRAM): $(SIMRT_LIBRARY)

pc_path = $(subst $() ,\ ,$(1))

# Prints simrt.pc.
simrt_pc = printf '%s\n' 'libdir=$(call pc_path,$(LIBDIR))' \
               'includedir=$(call pc_path,$(INCLUDEDIR))' '' 'Name: simrt' \
               'Description: Engines that run tasks and copies on a CPU or a GPU' \
               'Version: $(VERSION)' 'Requires: hwloc' 'Cflags: -I$${includedir}' \
               'Libs: -L$${libdir} -lsimrt $(if $(CUDA_OBJECTS),$(CUDA_RUNTIME) -lstdc++ )-ldl -lm -pthread'
