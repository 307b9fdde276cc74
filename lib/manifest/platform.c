#include "manifest/platform.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "health/health.h"
#include "manifest/host_source.h"
#include "manifest/names.h"

const char *const sb_platform_backend_names[] = {"cpu", "cuda", "intel", "opencl", NULL};

const char *sb_platform_opencl_vendor(const struct sb_platform *platform)
{
    return platform->backend == SB_PLATFORM_INTEL    ? "Intel"
           : platform->backend == SB_PLATFORM_OPENCL ? ""
                                                     : NULL;
}

static bool check_filled(const char *text, struct sb_error *error)
{
    return *text || SB_FAIL(error, SB_ERROR_INPUT, "must not be empty");
}

bool sb_host_check_address(const char *text, struct sb_error *error)
{
    if (*text == '-' || strpbrk(text, " \t\r\n"))
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "'%s' is not a host: it may not start with '-' or hold a space",
                       sb_excerpt(text).text);
    return check_filled(text, error);
}

#define AT(field) .offset = offsetof(struct sb_platform, field)
const struct sb_key sb_platform_keys[] = {
    {.name = "transport",
     .type = SB_KEY_CHOICE,
     AT(transport),
     .choices = sb_transport_names,
     .fallback = "local",
     .help = "How the host is reached."},
    {.name = "backend",
     .type = SB_KEY_CHOICE,
     AT(backend),
     .choices = sb_platform_backend_names,
     .fallback = "cpu",
     .help = "A built-in workload on a device of another back end is unsupported. intel is opencl "
             "with only Intel's drivers."},
    {.name = "repo_root",
     .type = SB_KEY_TEXT,
     AT(repo_root),
     .value_name = "PATH",
     .fallback = ".",
     .check = check_filled,
     .help = "The source checkout, {repo}, from the manifest's folder."},
    {.name = "build_root",
     .type = SB_KEY_TEXT,
     AT(build_root),
     .value_name = "PATH",
     .fallback = "build",
     .check = check_filled,
     .help = "{build}, from repo_root."},
    {.name = "probes",
     .type = SB_KEY_OBJECT,
     AT(probes),
     .help = "Further read-only commands for the inventory, by name."},
    {.name = "expected_hardware",
     .type = SB_KEY_OBJECT,
     AT(expected_hardware),
     .help = "What preflight insists on."},
    {.name = "env",
     .type = SB_KEY_OBJECT,
     AT(env),
     .help = "For each case and probe. A case's own variables come first."},
    {.name = "launcher",
     .type = SB_KEY_ARRAY,
     AT(launcher),
     .help =
         "Words in front of each command, step and probe, to load modules or enter a container."},
    {.name = "pass_env",
     .type = SB_KEY_TEXTS,
     AT(pass_env),
     .check = sb_check_variable_name,
     .help = "As for a case, and for each of them."},
    {.name = "cases",
     .type = SB_KEY_ARRAY,
     AT(cases),
     .help = "Catalog ids, whole cases, or objects with 'use' and the keys to change."},
    {.name = "host",
     .type = SB_KEY_TEXT,
     AT(host),
     .check = sb_host_check_address,
     .help = "ssh, slurm: the destination."},
    {.name = "hosts",
     .type = SB_KEY_ANY,
     AT(hosts),
     .help = "ssh, slurm: several, as in gpu[01-04],login; a list of such strings; or an object "
             "that names a source. Each becomes a platform NAME.HOST."},
    {.name = "ssh_options", .type = SB_KEY_TEXTS, AT(ssh_options), .help = "ssh: its arguments."},
    {.name = "slurm_options",
     .type = SB_KEY_TEXTS,
     AT(slurm_options),
     .help = "slurm: arguments for srun."},
    {.name = "queue_timeout",
     .type = SB_KEY_DURATION,
     AT(queue_timeout_s),
     .fallback = "1h",
     .help = "slurm: how long to wait for a node."},
    {.name = "host_timeout",
     .type = SB_KEY_DURATION,
     AT(host_timeout_s),
     .fallback = "1m",
     .min = 1,
     .max = 0x1p63,
     .help = "ssh, slurm: how long a host may be silent, or late with a case."},
    {.name = "reconnect_timeout",
     .type = SB_KEY_DURATION,
     AT(reconnect_timeout_s),
     .fallback = "5m",
     .help = "ssh: how long to try again after losing a host that is at work."},
    {.name = "remote_work_root",
     .type = SB_KEY_TEXT,
     AT(remote_work_root),
     .value_name = "PATH",
     .fallback = "/var/tmp",
     .check = check_filled,
     .help = "ssh, slurm: where to make a scratch folder there. A local platform needs none."},
    {.name = "simbench",
     .type = SB_KEY_TEXT,
     AT(simbench),
     .value_name = "PATH",
     .fallback = "simbench",
     .check = check_filled,
     .help = "ssh, slurm: the program there."},
    {.name = "deploy", .type = SB_KEY_FLAG, AT(deploy), .help = "ssh, slurm: send the program."},
    {0},
};
#undef AT

struct hardware {
    const char *platform;
    struct sb_expectation expected;
};

#define AT(field) .offset = offsetof(struct hardware, field)
const struct sb_key sb_expected_hardware_keys[] = {
    {.name = "platform", .type = SB_KEY_TEXT, AT(platform), .help = "Free text; not enforced."},
    {.name = "cpu_model",
     .type = SB_KEY_TEXT,
     AT(expected.cpu_model),
     .check = check_filled,
     .help = "Part of the CPU's name."},
    {.name = "gpu_name",
     .type = SB_KEY_TEXT,
     AT(expected.gpu_name),
     .check = check_filled,
     .help = "Part of every GPU's name."},
    {.name = "gpu_count",
     .type = SB_KEY_INTEGER,
     AT(expected.gpu_count),
     .max = 4096,
     .help = "The exact number of GPUs."},
    {.name = "min_memory",
     .type = SB_KEY_SIZE,
     AT(expected.min_memory_bytes),
     .help = "The least memory."},
    {.name = "nvlinks",
     .type = SB_KEY_INTEGER,
     AT(expected.nvlinks),
     .max = 4096,
     .help = "The least number of NVLinks that are up on each GPU."},
    {.name = "ib_ports",
     .type = SB_KEY_INTEGER,
     AT(expected.ib_ports),
     .max = 4096,
     .help = "The least number of active InfiniBand or RoCE ports."},
    {.name = "ib_rate",
     .type = SB_KEY_NUMBER,
     AT(expected.ib_rate_gbit_per_s),
     .max = 1e6,
     .help = "The least rate, in Gb/s, of that many ports, or else of every active one."},
    {.name = "tolerate",
     .type = SB_KEY_TEXTS,
     AT(expected.tolerated),
     .check = sb_health_check_name,
     .help = "Health checks that only warn, where the host is meant to be as they find it."},
    {0},
};
#undef AT

/* A `host` on a platform that is local by default would measure the wrong machine. */
static void check_transport(const struct sb_platform *platform, struct sb_faults *faults)
{
    const struct sb_transport *own = sb_platform_transport(platform);
    SB_JSON_EACH (member, cJSON_IsObject(platform->node) ? platform->node : NULL) {
        size_t kind = 0;
        while (kind < SB_TRANSPORTS && !sb_transport_has_key(&sb_transports[kind], member->string))
            kind++;
        if (kind < SB_TRANSPORTS && !sb_transport_has_key(own, member->string))
            sb_faults_add(faults, member, "means nothing for the transport '%s'; set it to '%s'",
                          sb_transport_names[platform->transport], sb_transport_names[kind]);
    }
    const cJSON *host = sb_json_get(platform->node, "host");
    const cJSON *hosts = sb_json_get(platform->node, "hosts");
    if (host && hosts)
        sb_faults_add(faults, hosts, "give 'host' or 'hosts', not both");
    else if (own->program && !own->is_queued && !host && !hosts)
        sb_faults_add(faults, platform->node, "the transport '%s' needs a 'host' or 'hosts'",
                      sb_transport_names[platform->transport]);
}

static void check_probes(const cJSON *probes, struct sb_faults *faults)
{
    struct sb_error error;
    SB_JSON_EACH (probe, probes) {
        bool sound = cJSON_IsArray(probe) && probe->child;
        SB_JSON_EACH (word, probe)
            sound = sound && cJSON_IsString(word);
        if (!sb_name_check(probe->string, &error))
            sb_faults_add(faults, probe, "%s", error.message);
        else if (!sound)
            sb_faults_add(faults, probe,
                          "must be a command as a list of strings, such as "
                          "[\"pip\", \"freeze\"]");
    }
}

static void add_hosts(const struct sb_platform *platform, struct sb_hosts *hosts,
                      struct sb_arena *arena, struct sb_faults *faults)
{
    const struct sb_strings addresses = platform->addresses;
    struct sb_error error;
    bool ok = true;
    if (!addresses.count)
        *SB_ARENA_PUSH(arena, hosts->items, hosts->count) =
            (struct sb_host){platform->name, platform->host, platform};
    for (size_t i = 0; ok && i < addresses.count; i++) {
        const char *address = addresses.items[i], *user_end = strrchr(address, '@');
        const char *name =
            sb_arena_printf(arena, "%s.%s", platform->name, user_end ? user_end + 1 : address);
        ok = sb_name_check_platform(name, &error);
        *SB_ARENA_PUSH(arena, hosts->items, hosts->count) =
            (struct sb_host){name, address, platform};
    }
    if (!ok)
        sb_faults_add(faults, platform->hosts, "%s", error.message);
}

void sb_platform_read(struct sb_platform *platform, const cJSON *node, const char *folder,
                      bool is_stored, struct sb_hosts *hosts, struct sb_arena *arena,
                      struct sb_faults *faults)
{
    struct sb_error error;
    *platform = (struct sb_platform){.node = node, .name = node->string};
    if (!sb_name_check_platform(platform->name, &error))
        sb_faults_add(faults, node, "%s", error.message);
    sb_keys_read(sb_platform_keys, node, platform, arena, faults);
    const char *transport = sb_json_get_string(node, "transport");
    if (!transport || strcmp(transport, sb_transport_names[platform->transport]) == 0)
        check_transport(platform, faults);
    check_probes(platform->probes, faults);

    struct hardware hardware = {.expected.gpu_count = -1};
    sb_keys_read(sb_expected_hardware_keys, platform->expected_hardware, &hardware, arena, faults);
    platform->expected = hardware.expected;

    char real[PATH_MAX];
    platform->repo_root = sb_path_join(folder, platform->repo_root, arena);
    if (sb_platform_is_local(platform) && strstr(platform->repo_root, "/..") &&
        realpath(platform->repo_root, real))
        platform->repo_root = sb_arena_strdup(arena, real);
    platform->build_root = sb_path_join(platform->repo_root, platform->build_root, arena);
    if (platform->hosts)
        sb_host_source_read(platform, folder, is_stored,
                            hosts->count < SB_MAX_CASES ? SB_MAX_CASES - hosts->count : 0, arena,
                            faults);
    add_hosts(platform, hosts, arena, faults);
}
