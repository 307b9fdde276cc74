# simbench's own support matrix: see docs/matrix.md.
SUPPORT = $(PROGRAM) matrix --manifest manifests/support.json --evidence docs/evidence.json

.PHONY: support
support: $(PROGRAM) ## write docs/support.md; ARCHIVES=... first records those as evidence for HEAD
	$(SUPPORT) $(if $(ARCHIVES),--record --pin-simbench --commit $(or $(COMMIT),$$(git rev-parse HEAD)) $(ARCHIVES)) \
		--output docs/support.md
