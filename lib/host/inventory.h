/* A host's hardware and software state. Capturing it changes nothing and never initialises CUDA. */
#ifndef SB_HOST_INVENTORY_H
#define SB_HOST_INVENTORY_H

#include "base/json.h"

enum {
    SB_INVENTORY_VERSION = 1,
};

struct sb_inventory_request {
    const char *repo_root;
    const char *own_output;    /* an absolute path that does not make the checkout dirty, or NULL */
    const cJSON *probes;       /* the user's extra commands, {"NAME": ["program", ...]}, or NULL */
    const char *raw_folder;    /* exists, and receives each probe's output. With NULL, only what
                                  preflight and sb_inventory_matches need is probed. */
    const char *opencl_vendor; /* NULL, or whose drivers are started to list devices; "" is all */
    struct sb_strings launcher, env; /* for `probes` */
};

/* The document of results-schema/inventory.schema.json. A probe that is missing or fails is
 * recorded as such; an error means that simbench could not ask, or not write `raw_folder`. */
cJSON *sb_inventory_capture(const struct sb_inventory_request *request, struct sb_error *error);

/* Whether hardware, GPU driver, commit, and which of `modules` are loaded, are the same in both,
 * and a checkout that matched its commit still does. If not, adds each difference to `reason`. What
 * was not known before cannot differ. */
bool sb_inventory_matches(const cJSON *before, const cJSON *now, const struct sb_strings *modules,
                          struct sb_text *reason);

/* Whether two totals of memory differ by no more than they may from boot to boot. */
bool sb_inventory_same_memory(double a_bytes, double b_bytes);

/* Adds one line for people: the CPU, cores, memory, GPUs and detected platform. */
void sb_inventory_describe(const cJSON *inventory, struct sb_text *text);

#endif
