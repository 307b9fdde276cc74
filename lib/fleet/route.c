#include "fleet/route.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "campaign/launcher.h"
#include "fleet/ssh.h"

#define SHELL "/bin/sh"
#define CASE_MARGIN_S 25.0
#define OWN_PROBES_S 300.0 /* on a sick host, several of them hang */
#define USER_PROBE_S 60.0
#define LAUNCHER_QUESTIONS 3 /* for one case */

/* `is_first` adds the steps that a case runs only once. */
static double limit_s(const struct sb_entry *entry, bool is_first)
{
    const struct sb_case *definition = entry->variant->definition;
    struct sb_arena arena = {0};
    struct sb_resolved resolved;
    struct sb_places places = sb_case_places("/", entry, &arena);
    sb_entry_resolve(entry, &places, &resolved, &arena, NULL);
    /* The wait for a server may end with a whole try of its `ready`. */
    int64_t each = (definition->before_each.count ? 2 : 1) + (definition->server.command ? 2 : 0),
            processes = each;
    /* A resume may first run the teardown that a killed run owed. */
    if (is_first)
        processes += definition->warmup * each + (definition->setup.count ? 1 : 0) +
                     (definition->teardown.count ? 2 : 0);
    double asking_s = resolved.launcher.count ? LAUNCHER_QUESTIONS * SB_LAUNCHER_TIMEOUT_S : 0;
    double one_s = resolved.state == SB_STATE_READY
                       ? resolved.timeout_s + resolved.exit_grace_s + CASE_MARGIN_S
                       : 0;
    sb_arena_release(&arena);
    return one_s * (double)processes + asking_s;
}

double sb_route_case_limit_s(const struct sb_entry *entry)
{
    return limit_s(entry, true);
}

double sb_route_inventory_limit_s(const struct sb_platform *platform)
{
    return OWN_PROBES_S +
           USER_PROBE_S * (cJSON_GetArraySize(platform->probes) + (platform->launcher ? 1 : 0));
}

/* A host may be late once for its first answer, once for its inventory and once for each case. */
double sb_route_worst_case_s(const struct sb_slice *slice)
{
    const struct sb_platform *platform = slice->host->platform;
    double total_s = sb_route_inventory_limit_s(platform) +
                     platform->host_timeout_s * (double)(slice->count + 2);
    struct sb_arena arena = {0};
    bool *seen = sb_arena_alloc(&arena, platform->variant_count, sizeof *seen);
    for (size_t i = 0; i < slice->count; i++) {
        bool *was_seen = &seen[slice->entries[i].variant - platform->variants];
        total_s += limit_s(&slice->entries[i], !*was_seen);
        *was_seen = true;
    }
    sb_arena_release(&arena);
    return total_s;
}

const char *sb_route_machine(const struct sb_host *host, struct sb_arena *arena)
{
    static const char *const here[] = {"localhost", "127.0.0.1", "::1"};
    char own_name[HOST_NAME_MAX + 1] = "";
    if (sb_platform_is_local(host->platform))
        return here[0];
    if (!host->address)
        return sb_slurm_overlaps(host->platform, arena) ? "any node" : NULL;
    const char *user_end = strrchr(host->address, '@');
    char *name = sb_arena_strdup(arena, user_end ? user_end + 1 : host->address);
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    gethostname(own_name, sizeof own_name - 1);
    for (size_t i = 0; i < SB_COUNT(here); i++)
        if (strcmp(name, here[i]) == 0)
            return here[0];
    return strcasecmp(name, own_name) == 0 ? here[0] : name;
}

bool sb_route_needs_joint_job(const struct sb_slice *slice)
{
    const struct sb_platform *platform = slice->host->platform;
    struct sb_arena arena = {0};
    bool is_needed = sb_platform_transport(platform)->is_queued && sb_slice_first_joint(slice) &&
                     !sb_slurm_allocation(platform, &arena);
    sb_arena_release(&arena);
    return is_needed;
}

struct sb_slurm_request sb_route_slurm_request(const struct sb_slice *slice)
{
    return (struct sb_slurm_request){.time_s = 60 * ceil(sb_route_worst_case_s(slice) / 60)};
}

static void add_ssh(struct sb_strings *words, const struct sb_host *host, const char *tag,
                    const struct sb_slurm_request *request, struct sb_arena *arena)
{
    (void)tag;
    (void)request;
    sb_ssh_add_command(words, host, arena);
}

/* BatchMode does not reach the ssh that ProxyJump starts. */
static const char *const *ssh_environment(struct sb_arena *arena)
{
    static const char *const settings[] = {"SSH_ASKPASS_REQUIRE=never", NULL};
    (void)arena;
    return settings;
}

/* For each transport that has a program. */
static const struct {
    void (*add_command)(struct sb_strings *words, const struct sb_host *host, const char *tag,
                        const struct sb_slurm_request *request, struct sb_arena *arena);
    const char *const *(*environment)(struct sb_arena *arena);
    bool (*was_turned_away)(const char *errors); /* or NULL */
} starters[SB_TRANSPORTS] = {
    [SB_TRANSPORT_SSH] = {add_ssh, ssh_environment, sb_ssh_was_turned_away},
    [SB_TRANSPORT_SLURM] = {sb_slurm_add_srun, sb_slurm_environment, NULL},
};

struct sb_strings sb_route_command(const struct sb_slice *slice, const char *tag,
                                   const struct sb_slurm_request *request, struct sb_arena *arena)
{
    struct sb_strings words = {0};
    struct sb_slurm_request planned = request ? *request : sb_route_slurm_request(slice);
    if (!request && sb_route_needs_joint_job(slice))
        planned.job = "JOB";
    starters[slice->host->platform->transport].add_command(&words, slice->host, tag, &planned,
                                                           arena);
    sb_strings_add(&words, SHELL, arena);
    return words;
}

const char *const *sb_route_environment(const struct sb_host *host, struct sb_arena *arena)
{
    return starters[host->platform->transport].environment(arena);
}

bool sb_route_was_turned_away(const struct sb_platform *platform, const char *errors)
{
    bool (*tells)(const char *errors) = starters[platform->transport].was_turned_away;
    return tells && tells(errors);
}

const char *sb_route_tag(const struct sb_archive *archive, const struct sb_host *host,
                         struct sb_arena *arena)
{
    struct sb_text tag = {0};
    sb_text_printf(&tag, "simbench-%.100s-%s-", archive->request.run_id, host->name);
    for (const char *at = sb_json_get_text(archive->campaign, "started_at"); *at; at++)
        if (isdigit((unsigned char)*at))
            sb_text_add(&tag, at, 1);
    /* The run's id is read from an archive, and must not make a path of this. */
    for (char *slash; (slash = strchr(tag.data, '/')) != NULL;)
        *slash = '-';
    return sb_text_finish(&tag, arena);
}
