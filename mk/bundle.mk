# The bundle mirrors the build folder, so that a test finds the program in the same place in both.
BUNDLE := $(BUILD)/bundle

BUNDLE_TESTS := $(patsubst $(BUILD)/%,$(BUNDLE)/%, \
                  $(if $(CUDA_OBJECTS),$(GPU_TESTS)) $(filter %/test_cpu_kernels,$(UNIT_TESTS)))

bundle_flags = -Wl,--strip-debug $(call library_path,$(1))

.PHONY: bundle
bundle: $(BUNDLE)/simbench $(BUNDLE_TESTS) ## write a folder that runs where nothing can be installed
	@install -m 755 mk/run-tests.sh $(BUNDLE)/run-tests
	@sh mk/bundle-libraries.sh $(BUNDLE) '$(BUNDLE_LIBRARY_PATH)' $^
	@sh mk/bundle-glibc.sh $(BUNDLE) '$(BUNDLE_GLIBC)' $(BUILD)/preload.so

$(BUNDLE)/simbench: $(CMD_OBJECTS) $(LIBRARY) | clean-bundle
	$(call say,LINK)mkdir -p $(@D) && $(LINK) $(call bundle_flags,lib)

$(BUNDLE_TESTS): $(BUNDLE)/%: $(BUILD)/%.o $(TEST_SUPPORT) $(LIBRARY) | clean-bundle
	$(call say,LINK)mkdir -p $(@D) && $(LINK) $(TEST_LIBS) $(call bundle_flags,../../lib) -Wl,--strip-all

# It is made anew each time, so that it holds nothing from an earlier build.
.PHONY: clean-bundle $(BUNDLE)/simbench $(BUNDLE_TESTS)
clean-bundle:
	@rm -rf $(BUNDLE)
