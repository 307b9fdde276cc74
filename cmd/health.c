#include <string.h>
#include <unistd.h>

#include "cmd/campaign_options.h"
#include "health/findings.h"

struct options {
    const char *manifest, *platform, *sysroot;
    struct sb_strings tolerated;
    double timeout_s;
    bool json;
};

static bool check_sysroot(const char *path, struct sb_error *error)
{
    struct stat status;
    return (stat(path, &status) == 0 && S_ISDIR(status.st_mode) && access(path, X_OK) == 0) ||
           SB_FAIL(error, SB_ERROR_INPUT, "'%s' is not a folder that can be read",
                   sb_excerpt(path).text);
}

#define AT(field) .offset = offsetof(struct options, field)

static const struct sb_key keys[] = {
    {.name = "manifest",
     .type = SB_KEY_TEXT,
     AT(manifest),
     .value_name = "FILE",
     .check = sb_key_check_path,
     .help = "Also hold the host to this manifest's expected_hardware."},
    {.name = "platform",
     .type = SB_KEY_TEXT,
     AT(platform),
     .value_name = "NAME",
     .help = "The manifest's platform to use. By default it is the only one, or the one that names "
             "this host."},
    {.name = "json", .type = SB_KEY_FLAG, AT(json), .help = "Print every check as JSON."},
    {.name = "timeout",
     .type = SB_KEY_DURATION,
     AT(timeout_s),
     .min = 0.001,
     .max = 3600,
     .help = "How long the GPU driver may take before that is a failure. By default it has 1.5 s, "
             "and 3 s more for each GPU."},
    {.name = "tolerate",
     .type = SB_KEY_TEXTS,
     AT(tolerated),
     .value_name = "CHECK",
     .check = sb_health_check_name,
     .help = "Let this check only warn. Repeatable."},
    {.name = "sysroot",
     .type = SB_KEY_TEXT,
     AT(sysroot),
     .value_name = "DIR",
     .check = check_sysroot,
     .help = "Read DIR/sys, DIR/proc and DIR/dev in place of the host's, as in a container."},
    {0},
};

/* Either may have a user in front, or a domain behind. */
static bool is_this_host(const char *address)
{
    char own[256] = "";
    const char *at = address ? strrchr(address, '@') : NULL, *name = at ? at + 1 : address;
    if (!name || gethostname(own, sizeof own - 1) != 0)
        return false;
    size_t length = strcspn(name, ".");
    return length == strcspn(own, ".") && strncasecmp(name, own, length) == 0;
}

/* NULL unless exactly one platform has a host that fits. */
static const struct sb_platform *only_platform(const struct sb_manifest *manifest, const char *name,
                                               bool by_address)
{
    const struct sb_platform *found = NULL;
    for (size_t i = 0; i < manifest->hosts.count; i++) {
        const struct sb_host *host = &manifest->hosts.items[i];
        if ((name && strcmp(host->platform->name, name) != 0) ||
            (by_address && !is_this_host(host->address) && !is_this_host(host->name)))
            continue;
        if (found && found != host->platform)
            return NULL;
        found = host->platform;
    }
    return found;
}

/* A node may lack the file of hosts, or `sinfo`. They are needed only to choose a platform. */
static bool load(struct sb_manifest *manifest, const struct options *options)
{
    if (sb_manifest_load_stored(manifest, options->manifest) &&
        (options->platform || only_platform(manifest, NULL, false)))
        return true;
    sb_manifest_release(manifest);
    return sb_command_load_manifest(manifest, options->manifest);
}

static bool choose_expectation(const struct sb_manifest *manifest, const char *name,
                               struct sb_expectation *expected, struct sb_error *error)
{
    const struct sb_platform *platform = only_platform(manifest, name, false);
    if (!platform && name)
        return SB_FAIL(error, SB_ERROR_INPUT, "the manifest has no platform '%s'",
                       sb_excerpt(name).text);
    if (!platform && !(platform = only_platform(manifest, NULL, true)))
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "the manifest has several platforms, and no single one names this host: "
                       "choose one with --platform");
    *expected = platform->expected;
    /* Only OpenCL's drivers could list these, and none is started. */
    if (sb_platform_opencl_vendor(platform)) {
        expected->gpu_name = NULL;
        expected->gpu_count = -1;
    }
    return true;
}

static void print_line(const struct sb_health *health, const cJSON *described)
{
    struct sb_text line = {0};
    size_t passed = sb_health_count(health, SB_HEALTH_PASS);
    size_t unknown = sb_health_count(health, SB_HEALTH_UNKNOWN);
    if (sb_health_is(described, SB_HEALTH_FAIL)) {
        sb_text_puts(&line, "FAIL: ");
        sb_health_add_findings(described, SB_HEALTH_FAIL, &line);
    } else if (sb_health_is(described, SB_HEALTH_UNKNOWN)) {
        sb_text_puts(&line, "UNKNOWN: this host reports nothing that can be checked");
    } else {
        sb_text_printf(&line, "OK: %zu check%s passed, %zu unknown", passed, passed == 1 ? "" : "s",
                       unknown);
    }
    if (sb_health_count(health, SB_HEALTH_WARN)) {
        sb_text_puts(&line, ". Warning: ");
        sb_health_add_findings(described, SB_HEALTH_WARN, &line);
    }
    puts(line.data);
    sb_text_release(&line);
}

static int check(const struct options *options, const struct sb_expectation *expected)
{
    struct sb_health health;
    struct sb_error error;
    struct sb_health_request request = {.root = options->sysroot ? options->sysroot : "",
                                        .is_of_host = true,
                                        .expected = expected,
                                        .checks_expected = options->manifest != NULL,
                                        .timeout_s = options->timeout_s};
    unsigned mark = sb_trouble_mark();
    int status;
    if (sb_health_check(&health, &request, &error) && sb_trouble_check(mark, &error)) {
        cJSON *described = sb_health_describe(&health, SB_HEALTH_UNKNOWN);
        status = sb_health_is(described, SB_HEALTH_FAIL) ? SB_EXIT_VERDICT : SB_EXIT_OK;
        if (options->json)
            sb_command_print_json(sb_json_copy(described));
        else
            print_line(&health, described);
        cJSON_Delete(described);
    } else {
        status = sb_command_fail(&error);
    }
    sb_health_release(&health);
    return status;
}

static int run(int argc, char **argv, struct sb_arena *arena)
{
    struct options options = {0};
    struct sb_arguments arguments;
    struct sb_manifest manifest = {0};
    struct sb_expectation expected = {.gpu_count = -1};
    struct sb_error error;
    int status;
    if (!sb_command_parse(&sb_health_command, argc, argv, &options, &arguments, arena, &status))
        return status;
    if (options.platform && !options.manifest) {
        sb_error_set(&error, SB_ERROR_INPUT, "--platform needs --manifest");
        return sb_command_fail(&error);
    }
    if (options.manifest && !load(&manifest, &options)) {
        status = SB_EXIT_USAGE;
    } else if (options.manifest &&
               !choose_expectation(&manifest, options.platform, &expected, &error)) {
        status = sb_command_fail(&error);
    } else {
        for (size_t i = 0; i < expected.tolerated.count; i++)
            sb_strings_add(&options.tolerated, expected.tolerated.items[i], arena);
        expected.tolerated = options.tolerated;
        status = check(&options, &expected);
    }
    sb_manifest_release(&manifest);
    return status;
}

const struct sb_command sb_health_command = {
    .name = "health",
    .summary = "Check this host's GPUs, links and memory for faults",
    .details =
        "Reads what the GPUs, PCIe, NVLink, InfiniBand and the host's memory report of their "
        "own faults, and prints one line. It exits with 1 if a check fails, and else with 0. "
        "It needs no privileges, starts no CUDA and writes nothing, so it can be Slurm's "
        "prolog or HealthCheckProgram.",
    .example = "simbench health\n"
               "simbench health --json\n"
               "simbench health --manifest cluster.json",
    .options = {keys},
    .run = run,
};
