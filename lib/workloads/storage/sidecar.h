/* The JSON file that says where `storage` read from; see results-schema/storage.schema.json. */
#ifndef SB_WORKLOADS_STORAGE_SIDECAR_H
#define SB_WORKLOADS_STORAGE_SIDECAR_H

#include "base/json.h"
#include "workloads/storage/file.h"

/* The rows' result_scope. */
const char *sb_storage_scope(const struct sb_storage_wishes *wishes);

/* Whether `path` is free, or holds an earlier sidecar. */
bool sb_storage_sidecar_check(const char *path, struct sb_error *error);

/* Checks that again, and describes a prepared file. */
bool sb_storage_sidecar_write(const char *path, const struct sb_storage_file *file,
                              struct sb_error *error);

/* Appends its entry to a contract's artifacts. An absolute path is taken to lie right in {work}. */
void sb_storage_sidecar_promise(const char *path, const struct sb_storage_wishes *wishes,
                                cJSON *artifacts);

#endif
