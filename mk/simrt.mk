# libsimrt: the runtime and what it uses, from the same objects as the program.
SIMRT_LIBRARY := $(BUILD)/libsimrt.a
SIMRT_SHARED  := $(BUILD)/libsimrt.so
# Raise its number when a program that was linked with the last release would break, as it does
# when a struct of simrt.h changes.
SIMRT_SONAME  := libsimrt.so.0
# A user's own GPU kernels need the second, and that needs the third.
SIMRT_HEADERS := $(addprefix lib/runtime/,simrt.h simrt.cuh simrt_plan.h)
SIMRT_OBJECTS := $(filter $(addprefix $(BUILD)/,lib/runtime/% lib/core/%),$(LIB_OBJECTS))

# A user's shared library may take the static one in, too.
$(SIMRT_OBJECTS): private PIC := -fPIC

$(SIMRT_LIBRARY): $(SIMRT_OBJECTS)
	$(call say,AR)rm -f $@ && $(AR) rcs $@ $^

SIMRT_NEEDS = $(if $(CUDA_OBJECTS),$(CUDA_RUNTIME) -lstdc++ )-ldl -lm -pthread

# The shared library exports the functions that simrt.h declares, and no other.
$(BUILD)/simrt.map: lib/runtime/simrt.h $(BUILD)/settings
	@{ echo '{ global:'; $(CC) -E -P $< | grep -v '^typedef' | grep -o '\<simrt_[a-z0-9_]*(' | \
		tr '(' ';'; echo 'local: *; };'; } > $@

$(SIMRT_SHARED): $(SIMRT_OBJECTS) $(BUILD)/simrt.map
	$(call say,LINK)$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(SIMRT_OBJECTS) \
		-Wl,-soname,$(SIMRT_SONAME),--version-script=$(BUILD)/simrt.map \
		$$($(PKG_CONFIG) --libs hwloc) $(SIMRT_NEEDS)

$(PROGRAM): $(SIMRT_LIBRARY) $(SIMRT_SHARED)

pc_path = $(subst $() ,\ ,$(1))

# Prints the pkg-config file $(1), which requires the packages $(2) and links with $(3).
simrt_pc = printf '%s\n' 'libdir=$(call pc_path,$(LIBDIR))' \
               'includedir=$(call pc_path,$(INCLUDEDIR))' '' 'Name: $(1)' \
               'Description: Engines that run tasks and copies on a CPU or a GPU' \
               'Version: $(VERSION)' 'Requires: $(2)' 'Cflags: -I$${includedir}' \
               'Libs: -L$${libdir} $(3)'

# A linker would take -lsimrt for the shared library, so the static one has a second name.
simrt_static_pc = $(call simrt_pc,simrt,hwloc,-lsimrt_static $(SIMRT_NEEDS))
simrt_shared_pc = $(call simrt_pc,simrt-shared,,$(if $(filter /usr,$(PREFIX)),,$(SIMRT_RPATH) )-lsimrt)
SIMRT_RPATH     = -Wl,-rpath,$${libdir}

SIMRT_CMAKE := cmake/simrt/simrt-config.cmake cmake/simrt/simrt-config-version.cmake
# All that goes below LIBDIR.
SIMRT_FILES := libsimrt.a libsimrt_static.a libsimrt.so $(SIMRT_SONAME) libsimrt.so.$(VERSION) \
               pkgconfig/simrt.pc pkgconfig/simrt-shared.pc $(SIMRT_CMAKE)

# Prints the file $(1) of the CMake package.
simrt_cmake = sed -e 's|@VERSION@|$(VERSION)|; s|@SONAME@|$(SIMRT_SONAME)|; s|@CUDA_ROOT@|$(CUDA_ROOT)|' \
                  -e "s|@LIB_TO_INCLUDE@|$$(realpath -ms --relative-to="$(LIBDIR)" "$(INCLUDEDIR)")|" \
                  mk/$(notdir $(1)).in
