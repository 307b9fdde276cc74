#include "host/expect.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/signals.h"
#include "base/units.h"
#include "core/clock.h"
#include "host/infiniband.h"
#include "host/memory.h"
#include "host/sections.h"

#define IDLE_POLL_S 0.2

static void fall_short(struct sb_text *reason, const char *format, ...) SB_PRINTF(2, 3);
static void fall_short(struct sb_text *reason, const char *format, ...)
{
    sb_text_separate(reason, "; ");
    va_list arguments;
    va_start(arguments, format);
    sb_text_vprintf(reason, format, arguments);
    va_end(arguments);
}

/* A member for a message. */
static struct sb_excerpt quote(const cJSON *object, const char *key)
{
    const char *text = sb_json_scalar_text(sb_json_get(object, key));
    return sb_excerpt(text ? text : "unknown");
}

static void expect_name(const char *what, const char *part, const cJSON *device,
                        struct sb_text *reason)
{
    const char *name = sb_json_get_string(device, "name");
    if (!name || !strstr(name, part))
        fall_short(reason, "expected a %s named like '%s', found %s", what, sb_excerpt(part).text,
                   name ? sb_excerpt(name).text : "one of unknown name");
}

/* Adds what was found, and why if NVML gave no list. */
static void add_gpu_count(const cJSON *gpus, const char *key, struct sb_text *reason)
{
    if (isnan(sb_json_get_number(gpus, key)))
        sb_text_puts(reason, ", but the GPUs cannot be listed");
    else
        sb_text_printf(reason, ", found %s", quote(gpus, key).text);
    if (sb_json_get_string(gpus, "reason"))
        sb_text_printf(reason, ": %s", quote(gpus, "reason").text);
}

static void expect_gpus(const struct sb_expectation *expected, const cJSON *gpus,
                        struct sb_text *reason)
{
    const cJSON *devices = sb_json_get(gpus, "devices");
    if (expected->gpu_count >= 0 &&
        sb_json_get_number(gpus, "count") != (double)expected->gpu_count) {
        fall_short(reason, "expected %lld GPU%s", (long long)expected->gpu_count,
                   expected->gpu_count == 1 ? "" : "s");
        add_gpu_count(gpus, "count", reason);
    }
    if (expected->gpu_name && !sb_json_first(devices)) {
        fall_short(reason, "expected a GPU named like '%s'", sb_excerpt(expected->gpu_name).text);
        add_gpu_count(gpus, "count", reason);
    }
    size_t index = 0;
    const cJSON *last_name = NULL;
    SB_JSON_EACH (gpu, devices) {
        const cJSON *name = sb_json_get(gpu, "name");
        if (expected->gpu_count >= 0 && !sb_json_get_bool(gpu, "answers"))
            fall_short(reason,
                       "GPU %zu of NVML's list does not answer, and may have fallen off the bus",
                       index);
        else if (expected->gpu_name && (!index || !sb_json_equal(name, last_name)))
            expect_name("GPU", expected->gpu_name, gpu, reason);
        last_name = name;
        index++;
    }
}

/* Where NVML lists no GPU, an OpenCL platform's own count. They get the form of NVML's list. */
static void expect_any_gpus(const struct sb_expectation *expected, const cJSON *inventory,
                            struct sb_text *reason)
{
    const cJSON *gpus = sb_json_get(inventory, "gpus"), *opencl = sb_json_get(inventory, "opencl");
    if (!opencl || sb_json_first(sb_json_get(gpus, "devices"))) {
        expect_gpus(expected, gpus, reason);
        return;
    }
    cJSON *listed = sb_json_object(), *devices = sb_json_add_array(listed, "devices");
    SB_JSON_EACH (device, sb_json_get(opencl, "devices")) {
        if (strcmp(sb_json_get_text(device, "type"), "gpu") != 0)
            continue;
        cJSON *gpu = sb_json_add_object(devices, NULL);
        sb_json_add_string(gpu, "name", sb_json_get_text(device, "name"));
        sb_json_add_bool(gpu, "answers", true);
    }
    sb_json_add_integer(listed, "count", cJSON_GetArraySize(devices));
    sb_json_add_string(listed, "reason", sb_json_get_string(opencl, "reason"));
    expect_gpus(expected, listed, reason);
    cJSON_Delete(listed);
}

static void expect_nvlinks(int64_t wanted, const cJSON *devices, struct sb_text *reason)
{
    size_t index = 0;
    if (wanted && !sb_json_first(devices))
        fall_short(reason, "expected %lld NVLinks on each GPU, found no GPU", (long long)wanted);
    SB_JSON_EACH (gpu, devices) {
        double up = sb_json_get_number(gpu, "nvlinks_up");
        if (wanted && !(up >= (double)wanted) && !sb_json_get_bool(gpu, "mig"))
            fall_short(reason,
                       "expected %lld NVLinks up on GPU %zu (serial %s, bus %s), found %.0f",
                       (long long)wanted, index, quote(gpu, "serial").text,
                       quote(gpu, "pci_bus_id").text, fmax(up, 0));
        index++;
    }
}

static void expect_ports(const struct sb_expectation *expected, const cJSON *ports,
                         struct sb_text *reason)
{
    struct sb_text others = {0};
    double rate = expected->ib_rate_gbit_per_s;
    struct sb_ib_count count = sb_ib_count(ports, rate);
    SB_JSON_EACH (port, ports) {
        bool is_active = strcmp(sb_json_get_text(port, "state"), "ACTIVE") == 0;
        bool is_fast = rate == 0 || sb_json_get_number(port, "rate_gbit_per_s") >= rate;
        if ((!is_active || !is_fast) && sb_json_get_bool(port, "ethernet") == count.is_ethernet)
            sb_text_printf(&others, "%s%s is %s%s%s", others.length ? ", " : ": ",
                           quote(port, "name").text, is_active ? "at " : "",
                           quote(port, is_active ? "rate_gbit_per_s" : "state").text,
                           is_active ? " Gb/s" : "");
    }
    int64_t wanted = expected->ib_ports ? expected->ib_ports
                     : rate == 0        ? 0
                                        : count.active + !count.active;
    if (count.fast < wanted) {
        fall_short(reason, "expected %lld active InfiniBand port%s", (long long)wanted,
                   wanted == 1 ? "" : "s");
        if (rate > 0)
            sb_text_printf(reason, " at %g Gb/s", rate);
        sb_text_printf(reason, ", found %lld%s", (long long)count.fast, sb_text_string(&others));
    }
    sb_text_release(&others);
}

static void expect_memory(const char *verb, uint64_t wanted_bytes, double bytes,
                          struct sb_text *reason)
{
    if (!wanted_bytes || bytes >= (double)wanted_bytes)
        return;
    fall_short(reason, "%s at least %s of memory", verb, sb_format_size(wanted_bytes).text);
    if (bytes >= 0)
        sb_text_printf(reason, ", found %s (%.0f bytes)", sb_format_size((uint64_t)bytes).text,
                       bytes);
    else
        sb_text_puts(reason, ", but the amount or its cgroup limit cannot be read");
}

static void expect_checkout(const struct sb_expectation *expected, const cJSON *repo,
                            struct sb_text *reason)
{
    const char *commit = sb_json_get_string(repo, "commit");
    if (expected->commit && !commit)
        fall_short(reason, "expected commit %s, but that of '%s' is unknown: %s",
                   sb_excerpt(expected->commit).text, quote(repo, "root").text,
                   quote(repo, "reason").text);
    else if (expected->commit && (!*expected->commit || strncasecmp(commit, expected->commit,
                                                                    strlen(expected->commit)) != 0))
        fall_short(reason, "expected commit %s, but '%s' is at %s",
                   sb_excerpt(expected->commit).text, quote(repo, "root").text,
                   sb_excerpt(commit).text);

    if (!expected->clean || sb_json_get_bool(repo, "clean"))
        return;
    const cJSON *change = sb_json_first(sb_json_get(repo, "changes"));
    if (cJSON_IsString(change))
        fall_short(reason, "expected a clean checkout, but '%s' has changes: %s%s",
                   quote(repo, "root").text, sb_excerpt(change->valuestring).text,
                   change->next ? " and more" : "");
    else
        fall_short(reason, "expected a clean checkout, but the state of '%s' is unknown: %s",
                   quote(repo, "root").text, quote(repo, "reason").text);
}

bool sb_hardware_is_as_expected(const struct sb_expectation *expected, const cJSON *inventory,
                                struct sb_text *reason)
{
    size_t length = reason->length;
    if (expected->cpu_model)
        expect_name("CPU", expected->cpu_model, sb_json_get(inventory, "cpu"), reason);
    expect_any_gpus(expected, inventory, reason);
    expect_nvlinks(sb_strings_contain(&expected->tolerated, "nvlinks") ? 0 : expected->nvlinks,
                   sb_json_get(sb_json_get(inventory, "gpus"), "devices"), reason);
    expect_ports(expected, sb_json_get(inventory, "ib_ports"), reason);
    expect_memory("expected", expected->min_memory_bytes,
                  sb_json_get_number(sb_json_get(inventory, "memory"), "total_bytes"), reason);
    return reason->length == length;
}

bool sb_expectation_is_met(const struct sb_expectation *expected, const cJSON *inventory,
                           struct sb_text *reason)
{
    size_t length = reason->length;
    sb_hardware_is_as_expected(expected, inventory, reason);
    expect_checkout(expected, sb_json_get(inventory, "repo"), reason);
    const char *fault = sb_json_get_string(sb_json_get(inventory, "launcher"), "fault");
    if (fault)
        fall_short(reason, "the launcher does not work: %s", fault);
    return reason->length == length;
}

const char *sb_case_variable(const struct sb_strings *env, const char *name)
{
    const char *value = env ? sb_settings_get(env, name) : NULL;
    return value ? value : getenv(name);
}

static void require_member(const char *what, const char *name, const struct sb_strings *present,
                           const char *absence, struct sb_text *reason)
{
    if (!sb_strings_contain(present, name))
        fall_short(reason, "requires the %s '%s', %s", what, sb_excerpt(name).text,
                   present->count ? absence : "but the host does not list them");
}

static void require_features(const struct sb_requirements *required, struct sb_prober *prober,
                             struct sb_text *reason)
{
    struct sb_strings modules = {0}, flags = {0};
    if (required->loaded_modules.count)
        modules = sb_probe_modules(prober);
    for (size_t i = 0; i < required->loaded_modules.count; i++)
        require_member("kernel module",
                       sb_module_name(required->loaded_modules.items[i], &prober->arena), &modules,
                       "which is not loaded", reason);
    if (required->cpu_flags.count)
        flags = sb_probe_cpu_flags(prober);
    for (size_t i = 0; i < required->cpu_flags.count; i++)
        require_member("CPU flag", required->cpu_flags.items[i], &flags, "which this CPU lacks",
                       reason);
}

static void require_paths(const struct sb_requirements *required, const char *cwd,
                          const struct sb_strings *env, struct sb_arena *arena,
                          struct sb_text *reason)
{
    for (size_t i = 0; i < required->programs.count; i++) {
        const char *name = required->programs.items[i];
        if (!sb_program_find(name, sb_case_variable(env, "PATH"), cwd, arena))
            fall_short(reason, "requires the program '%s', which is not %s", sb_excerpt(name).text,
                       strchr(name, '/') ? "an executable file" : "on PATH");
    }
    for (size_t i = 0; i < required->files.count; i++) {
        const char *path = sb_path_join(cwd ? cwd : ".", required->files.items[i], arena);
        if (access(path, F_OK) != 0) {
            sb_trouble_note(path);
            const char *cause = strerror(errno);
            fall_short(reason, "requires the file '%s': %s", sb_excerpt(path).text, cause);
        }
    }
}

static void require_gpus(int64_t wanted, const struct sb_strings *env, struct sb_prober *prober,
                         struct sb_text *reason)
{
    cJSON *gpus = sb_section_gpus(prober, env);
    double visible = sb_json_get_number(gpus, "visible_count");
    if (!(visible >= (double)wanted)) {
        fall_short(reason, "requires %lld GPU%s", (long long)wanted, wanted == 1 ? "" : "s");
        add_gpu_count(gpus, "visible_count", reason);
        const char *devices = sb_case_variable(env, "CUDA_VISIBLE_DEVICES");
        if (devices && visible < sb_json_get_number(gpus, "count"))
            sb_text_printf(reason, " of the host's %s with CUDA_VISIBLE_DEVICES='%s'",
                           quote(gpus, "count").text, sb_excerpt(devices).text);
        size_t silent = 0;
        SB_JSON_EACH (gpu, sb_json_get(gpus, "devices"))
            silent += !sb_json_get_bool(gpu, "answers");
        if (silent)
            sb_text_printf(reason, ", and %zu that NVML lists but cannot reach", silent);
    }
    cJSON_Delete(gpus);
}

bool sb_requirements_are_met(const struct sb_requirements *required, const char *cwd,
                             const struct sb_strings *env, struct sb_text *reason)
{
    size_t length = reason->length;
    struct sb_prober prober = {0};
    require_features(required, &prober, reason);
    require_paths(required, cwd, env, &prober.arena, reason);
    if (required->gpus > 0)
        require_gpus(required->gpus, env, &prober, reason);
    if (required->min_memory_bytes)
        expect_memory("requires", required->min_memory_bytes, sb_host_memory_read("").limit_bytes,
                      reason);
    if (prober.error.kind)
        sb_trouble_raise(&prober.error);
    sb_prober_release(&prober);
    return reason->length == length;
}

/* Lists "pid N on GPU-...". What runs on a card under MIG may be on another slice than ours. */
static struct sb_strings list_occupants(const struct sb_strings *env, struct sb_prober *prober)
{
    struct sb_strings occupants = {0};
    cJSON *gpus = sb_section_gpus(prober, env);
    SB_JSON_EACH (gpu, sb_json_get(gpus, "devices")) {
        if (cJSON_IsFalse(sb_json_get(gpu, "visible")) || sb_json_get_bool(gpu, "mig"))
            continue;
        SB_JSON_EACH (process, sb_json_get(gpu, "processes"))
            sb_strings_add(&occupants,
                           sb_arena_printf(&prober->arena, "pid %s on %s",
                                           quote(process, "pid").text, quote(gpu, "uuid").text),
                           &prober->arena);
    }
    cJSON_Delete(gpus);
    return occupants;
}

bool sb_gpus_wait_idle(const struct sb_strings *env, double timeout_s, struct sb_text *reason)
{
    double started_s = sb_clock_now_s();
    for (;;) {
        struct sb_prober prober = {0};
        struct sb_strings occupants = list_occupants(env, &prober);
        double waited_s = sb_clock_now_s() - started_s;
        bool stopped = sb_signals_stop_request(), over = stopped || !(waited_s < timeout_s);
        if (stopped) {
            fall_short(reason, "the wait for idle GPUs was interrupted");
        } else if (occupants.count && over) {
            fall_short(reason, "a GPU is still busy after %s: ", sb_format_duration(waited_s).text);
            sb_text_add_list(reason, &occupants);
        }
        sb_prober_release(&prober);
        if (!occupants.count || over)
            return !occupants.count && !stopped;
        sb_clock_sleep(fmin(IDLE_POLL_S, timeout_s - waited_s));
    }
}
