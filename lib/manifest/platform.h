/* A manifest's platform: a host, how to reach it, and its cases. */
#ifndef SB_MANIFEST_PLATFORM_H
#define SB_MANIFEST_PLATFORM_H

#include "host/expect.h"
#include "manifest/case.h"
#include "manifest/transport.h"

enum {
    SB_MAX_CASES = 100000, /* resolved ones, over all hosts and repetitions; as many hosts */
};

enum sb_platform_backend {
    SB_PLATFORM_CPU,
    SB_PLATFORM_CUDA,
    SB_PLATFORM_INTEL, /* OpenCL, with only Intel's drivers */
    SB_PLATFORM_OPENCL,
};
extern const char *const sb_platform_backend_names[];

/* One combination of a case's matrix, and one round of its `group`. */
struct sb_variant {
    const struct sb_case *definition;
    size_t combination;
    const char *id;
    const char *case_id; /* the same without the round */
    size_t round;        /* from 1; 0 without a `group` */
    size_t *needs;       /* by their place among the platform's variants */
    size_t need_count;
    bool is_needed;
};

/* What the manifest says under one name; with `hosts`, several hosts share it. */
struct sb_platform {
    const cJSON *node;
    const char *name;
    int transport;                      /* enum sb_transport_kind */
    int backend;                        /* enum sb_platform_backend */
    const char *repo_root, *build_root; /* absolute */
    const char *host;
    const cJSON *hosts;
    struct sb_strings addresses; /* that `hosts` stands for */
    const char *partition;       /* that they came from, or NULL */
    const cJSON *env, *launcher;
    struct sb_strings ssh_options, slurm_options, pass_env;
    double queue_timeout_s, host_timeout_s, reconnect_timeout_s;
    const char *remote_work_root, *simbench;
    bool deploy;
    const cJSON *probes, *expected_hardware, *cases;
    struct sb_expectation expected;
    struct sb_variant *variants;
    size_t variant_count;
    const size_t *dependents_first; /* the variants' places, each before its needs; or NULL */
};

/* What gets a folder in the archive. */
struct sb_host {
    const char *name;    /* the platform's, or NAME.HOST */
    const char *address; /* NULL for a local platform, or for any node */
    const struct sb_platform *platform;
};

struct sb_hosts {
    struct sb_host *items;
    size_t count;
};

extern const struct sb_key sb_platform_keys[], sb_expected_hardware_keys[];

static inline const struct sb_transport *sb_platform_transport(const struct sb_platform *platform)
{
    return &sb_transports[platform->transport];
}

static inline bool sb_platform_is_local(const struct sb_platform *platform)
{
    return !sb_platform_transport(platform)->program;
}

/* Part of the name of the vendor whose drivers it uses, "" for any, or NULL without OpenCL. */
const char *sb_platform_opencl_vendor(const struct sb_platform *platform);

bool sb_host_check_address(const char *text, struct sb_error *error);

/* Reads all but the cases, and adds its hosts, at least one. Relative paths start at `folder`. */
void sb_platform_read(struct sb_platform *platform, const cJSON *node, const char *folder,
                      bool is_stored, struct sb_hosts *hosts, struct sb_arena *arena,
                      struct sb_faults *faults);

#endif
