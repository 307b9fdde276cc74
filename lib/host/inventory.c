#include "host/inventory.h"

#include <string.h>

#include "core/clock.h"
#include "host/infiniband.h"
#include "host/platform.h"
#include "host/sections.h"

enum {
    USER_PROBE_NAME_LENGTH = 100,
};

static void add_platform(cJSON *device, const struct sb_device_identity *identity)
{
    cJSON *platform = sb_platform_detect(identity);
    if (!platform) {
        platform = sb_json_object();
        sb_json_add_string(platform, "name", sb_platform_name(NULL));
        sb_json_add_object(platform, "ceilings");
    }
    sb_json_add(device, "platform", platform);
}

/* Names the platform of the CPU and of each GPU. The host's is the one that its GPUs share, or
 * without GPUs its CPU's. */
static void add_platforms(cJSON *inventory, cJSON *cpu, cJSON *gpus, struct sb_arena *arena)
{
    struct sb_device_identity identity = sb_host_identity("", arena);
    add_platform(cpu, &identity);
    const char *host = sb_platform_name(sb_json_get(cpu, "platform"));
    cJSON *first = sb_json_get(gpus, "devices")->child;
    for (cJSON *gpu = first; gpu; gpu = gpu->next) {
        const char *name = sb_json_get_string(gpu, "name");
        /* NVML gives the card's name, but a program gets only a slice of it. */
        const char *suffix = sb_json_get_bool(gpu, "mig") ? " MIG" : "";
        identity.gpu_name = sb_arena_printf(arena, "%s%s", name ? name : "", suffix);
        identity.gpu_memory =
            (struct sb_gpu_memory){sb_json_get_number(gpu, "memory_total_bytes"),
                                   sb_json_get_number(gpu, "memory_bus_bits"),
                                   sb_json_get_number(gpu, "memory_clock_max_mhz")};
        add_platform(gpu, &identity);
        const char *own = sb_platform_name(sb_json_get(gpu, "platform"));
        host = gpu == first || strcmp(own, host) == 0 ? own : sb_platform_name(NULL);
    }
    sb_json_add_string(inventory, "platform", host);
}

/* Where NVML lists none, OpenCL's first GPU names the platform, if that GPU is known. */
static void add_opencl(cJSON *inventory, cJSON *opencl)
{
    const cJSON *first =
        sb_json_first(sb_json_get(sb_json_add(inventory, "opencl", opencl), "devices"));
    const char *platform = sb_json_get_text(first, "platform");
    if (!sb_json_first(sb_json_get(sb_json_get(inventory, "gpus"), "devices")) &&
        strcmp(sb_json_get_text(first, "type"), "gpu") == 0 &&
        strcmp(platform, sb_platform_name(NULL)) != 0)
        sb_json_replace_text(cJSON_GetObjectItemCaseSensitive(inventory, "platform"), platform);
}

/* Tools whose output is kept for people to read. */
static void run_listings(struct sb_prober *prober)
{
    static const char *const commands[][4] = {
        {"lsblk", "-o", "NAME,TYPE,SIZE,FSTYPE,MOUNTPOINT"},
        {"lspci", "-nn"},
        {"nvidia-smi", "-q"},
        {"nvpmodel", "-q"}, /* a Jetson's power mode */
    };
    for (size_t i = 0; i < SB_COUNT(commands); i++)
        sb_probe_run(prober, &(struct sb_probe){.name = commands[i][0], .argv = commands[i]});
}

/* "user.NAME", or "user-N" for a name that would not make a plain file's. */
static const char *name_user_probe(const char *name, size_t position, struct sb_arena *arena)
{
    size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    if (length && length <= USER_PROBE_NAME_LENGTH && !name[length])
        return sb_arena_printf(arena, "user.%s", name);
    return sb_arena_printf(arena, "user-%zu", position);
}

static void run_user_probes(struct sb_prober *prober, const struct sb_inventory_request *request)
{
    size_t position = 0;
    SB_JSON_EACH (command, request->probes) {
        struct sb_strings argv = {0};
        SB_JSON_EACH (word, command) {
            const char *text = sb_json_scalar_text(word);
            sb_strings_add(&argv, text ? text : "", &prober->arena);
        }
        if (!argv.count)
            sb_strings_add(&argv, "", &prober->arena);
        sb_probe_run(
            prober,
            &(struct sb_probe){
                .name = name_user_probe(command->string, ++position, &prober->arena),
                .argv = sb_strings_join(&request->launcher, argv.items, &prober->arena).items,
                .cwd = request->repo_root,
                .env = request->env,
            });
    }
}

cJSON *sb_inventory_capture(const struct sb_inventory_request *request, struct sb_error *error)
{
    struct sb_prober prober = {.raw_folder = request->raw_folder, .records = sb_json_object()};
    cJSON *inventory = sb_json_object();
    sb_json_add_integer(inventory, "schema_version", SB_INVENTORY_VERSION);
    sb_json_add_string(inventory, "captured_at", sb_clock_timestamp().text);
    sb_json_add(inventory, "repo",
                sb_section_repo(&prober, request->repo_root, request->own_output));
    cJSON *cpu = sb_section_cpu(&prober), *gpus = sb_section_gpus(&prober, NULL);
    add_platforms(inventory, cpu, gpus, &prober.arena);
    sb_json_add(inventory, "cpu", cpu);
    sb_json_add(inventory, "topology", sb_probe_topology(&prober));
    sb_json_add(inventory, "cgroup", sb_section_cgroup(""));
    sb_json_add(inventory, "memory", sb_section_memory(&prober));
    sb_json_add(inventory, "gpus", gpus);
    sb_json_add(inventory, "ib_ports", sb_ib_describe(""));
    sb_json_add(inventory, "kernel", sb_section_kernel(&prober));
    if (request->opencl_vendor)
        add_opencl(inventory, sb_section_opencl(&prober, request->opencl_vendor));
    if (request->raw_folder) {
        sb_json_add(inventory, "block_devices", sb_section_block_devices(&prober));
        sb_json_add(inventory, "virtualisation", sb_section_virtualisation(&prober));
        sb_json_add(inventory, "compilers", sb_section_compilers(&prober));
        run_listings(&prober);
        run_user_probes(&prober, request);
    }
    sb_json_add(inventory, "probes", prober.records);

    bool kept = sb_prober_finish(&prober, error);
    sb_prober_release(&prober);
    if (kept)
        return inventory;
    cJSON_Delete(inventory);
    return NULL;
}
