#include "manifest/resolve.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/units.h"
#include "contract/contract.h"
#include "manifest/alias.h"
#include "manifest/variables.h"

#define DEFAULT_TIMEOUT_S 600.0
#define PORT "{port}"

static const struct sb_case *definition_of(const struct sb_resolved *resolved)
{
    return resolved->entry->variant->definition;
}

static void bind_placeholders(const struct sb_resolved *resolved, struct sb_scope *scope)
{
    const struct sb_entry *entry = resolved->entry;
    const struct sb_places *places = &resolved->places;
    const char *values[SB_FIXED_PLACEHOLDERS] = {
        places->repo,       places->build,
        places->work,       places->scratch,
        places->simbench,   entry->host->name,
        entry->variant->id, sb_arena_printf(scope->arena, "%" PRId64, entry->repetition)};
    for (size_t i = 0; i < SB_FIXED_PLACEHOLDERS; i++)
        sb_scope_bind(scope, sb_fixed_placeholders[i], values[i]);
    sb_matrix_bind(&definition_of(resolved)->matrix, entry->variant->combination, scope);
}

/* `node` is where the program is named. */
static void check_privileges(const char *program, const cJSON *node, struct sb_faults *faults)
{
    static const char *const raising[] = {"sudo", "doas", "su", "pkexec"};
    const char *slash = strrchr(program, '/');
    for (size_t i = 0; i < SB_COUNT(raising); i++)
        if (strcmp(slash ? slash + 1 : program, raising[i]) == 0)
            sb_faults_add(faults, node,
                          "a ready case may not start with '%s'; do what needs privileges "
                          "beforehand, or set \"state\": \"external_setup\"",
                          raising[i]);
}

static struct sb_strings resolve_words(const cJSON *list, struct sb_scope *scope)
{
    struct sb_strings words = {0};
    size_t before = scope->faults->count;
    SB_JSON_EACH (word, list)
        sb_strings_add(&words, sb_scope_expand(scope, word), scope->arena);
    if (!words.count)
        return words;
    if (!*words.items[0] && scope->faults->count == before)
        sb_faults_add(scope->faults, list->child, "the program's name is empty");
    check_privileges(words.items[0], list->child, scope->faults);
    return words;
}

/* Reading the case has reported what is neither a string nor a list of them. */
static struct sb_strings resolve_step(const cJSON *node, struct sb_scope *scope)
{
    struct sb_strings words = {0};
    SB_JSON_EACH (word, node)
        if (!cJSON_IsString(word))
            return words;
    if (!cJSON_IsString(node))
        return cJSON_IsArray(node) ? resolve_words(node, scope) : words;
    const char *script = sb_scope_expand(scope, node), *start = script + strspn(script, " \t\n");
    check_privileges(sb_arena_copy(scope->arena, start, strcspn(start, " \t\n")), node,
                     scope->faults);
    sb_strings_add(&words, "sh", scope->arena);
    sb_strings_add(&words, "-c", scope->arena);
    sb_strings_add(&words, script, scope->arena);
    return words;
}

static void resolve_steps(struct sb_resolved *resolved, struct sb_scope *scope)
{
    const struct sb_case *definition = definition_of(resolved);
    for (int i = 0; i < SB_STEP_COUNT; i++) {
        const cJSON *node = i == SB_STEP_SERVER  ? definition->server.command
                            : i == SB_STEP_READY ? definition->server.ready_command
                                                 : sb_json_get(definition->node, sb_step_names[i]);
        if (i != SB_STEP_WARMUP)
            resolved->steps[i] = resolve_step(node, scope);
    }
    if (definition->warmup)
        resolved->steps[SB_STEP_WARMUP] = resolved->command;
}

/* A key of the matrix with one of these names was bound before, and so comes first. */
static void bind_partners(struct sb_resolved *resolved, struct sb_scope *scope)
{
    const struct sb_group *group = &resolved->group;
    unsigned port = resolved->places.port;
    sb_scope_bind(scope, "server",
                  group->count > 1 ? sb_host_network_name(group->hosts[1]) : "127.0.0.1");
    sb_scope_bind(scope, "port", port ? sb_arena_printf(scope->arena, "%u", port) : PORT);
    if (!definition_of(resolved)->group_node)
        return;
    resolved->hostfile = sb_path_join(resolved->places.scratch, "hostfile", scope->arena);
    sb_scope_bind(scope, "hosts", sb_group_join(group, ",", scope->arena));
    sb_scope_bind(scope, "hostfile", resolved->hostfile);
}

static void resolve_ready_port(struct sb_resolved *resolved, struct sb_scope *scope)
{
    const struct sb_case *definition = definition_of(resolved);
    const struct sb_server_keys *server = &definition->server;
    const cJSON *node = server->ready_port;
    char usual[] = PORT, *end = NULL;
    if (!node && server->ready_command)
        return;
    if (!node && !sb_json_mentions(server->command, PORT)) {
        sb_faults_add(scope->faults, definition->server_node,
                      "nothing tells when it is up; put {port} in its command, or give 'ready' a "
                      "'port' or a 'command'");
        return;
    }
    /* One that names the first server calls that, as torchrun does, and need not listen itself. */
    if (!node && resolved->group.rank > 1 && sb_json_mentions(server->command, "{server}"))
        return;
    const char *text =
        sb_json_is_number(node)
            ? sb_json_scalar_text(node)
            : sb_scope_expand(scope,
                              node ? node : &(cJSON){.type = cJSON_String, .valuestring = usual});
    long port = strtol(text, &end, 10);
    if (!*end && port > 0 && port <= UINT16_MAX)
        resolved->ready_port = (unsigned)port;
    else if (strcmp(text, PORT) != 0)
        sb_faults_add(scope->faults, node ? node : definition->server_node,
                      "the port must be {port} or a number from 1 to 65535");
}

/* They lie beside the folders of the repetitions, none of which has the ordinal 0. */
static void share_places(struct sb_resolved *resolved, struct sb_arena *arena)
{
    struct sb_places *places = &resolved->places;
    const char *stem =
        sb_path_join(sb_path_parent(places->scratch, arena),
                     sb_arena_printf(arena, "0-%s", resolved->entry->variant->id), arena);
    places->work = sb_arena_printf(arena, "%s.work", stem);
    places->scratch = sb_arena_printf(arena, "%s.scratch", stem);
}

static void add_option(struct sb_strings *command, const struct sb_key *key, const cJSON *value,
                       struct sb_arena *arena)
{
    const char *text = sb_json_scalar_text(value);
    SB_JSON_EACH (item, value)
        add_option(command, key, item, arena);
    if (!text || (key->type == SB_KEY_FLAG && strcmp(text, "false") == 0))
        return;
    struct sb_text name = {0};
    sb_key_add_option_name(key, &name);
    sb_strings_add(command, sb_text_finish(&name, arena), arena);
    if (key->type != SB_KEY_FLAG)
        sb_strings_add(command, text, arena);
}

/* Whatever the case's cwd, the file lands in {work}, where the contract looks for it. */
static void add_output(struct sb_resolved *resolved, const char *option, const char *name,
                       struct sb_arena *arena)
{
    const char *folder = definition_of(resolved)->cwd ? resolved->places.work : ".";
    sb_strings_add(&resolved->command, sb_arena_printf(arena, "--%s", option), arena);
    sb_strings_add(&resolved->command, sb_path_join(folder, name, arena), arena);
}

static void add_artifact(struct sb_resolved *resolved, const struct sb_key *key,
                         struct sb_scope *scope)
{
    const char *given = sb_json_get_string(resolved->params, key->name);
    const char *work = resolved->places.work;
    const char *path = sb_path_join(work, given ? given : key->fallback, scope->arena);
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (strcmp(path, sb_path_join(work, name, scope->arena)) != 0 || strcmp(name, "..") == 0 ||
        strcmp(name, SB_WORKLOAD_CSV) == 0)
        sb_faults_add(scope->faults, sb_json_get(definition_of(resolved)->params, key->name),
                      "a case keeps this file in {work}, beside " SB_WORKLOAD_CSV
                      ": give it a name of its own, without a folder");
    add_output(resolved, key->name, name, scope->arena);
}

/* Returns the duration that the parameters state. */
static double resolve_workload(struct sb_resolved *resolved, struct sb_scope *scope)
{
    const struct sb_case *definition = definition_of(resolved);
    const struct sb_workload *workload = definition->workload;
    struct sb_arena *arena = scope->arena;
    struct sb_error error;
    size_t before = scope->faults->count;
    void *params = sb_arena_alloc(arena, 1, workload->params_size);
    resolved->params = sb_scope_read(scope, workload->params, definition->params, params);
    if (scope->faults->count == before && !sb_workload_check(workload, params, &error))
        sb_faults_add(scope->faults, definition->params ? definition->params : definition->node,
                      "%s", error.message);
    if (scope->faults->count != before)
        return 0;
    resolved->workload_params = params;
    resolved->uses_gpu = sb_workload_backend(workload, params)->capabilities & SB_HAS_NVML;

    struct sb_strings *command = &resolved->command;
    sb_strings_add(command, resolved->places.simbench, arena);
    sb_strings_add(command, "bench", arena);
    sb_strings_add(command, workload->name, arena);
    const struct sb_key *artifact =
        workload->artifact_param ? sb_keys_find(workload->params, workload->artifact_param) : NULL;
    SB_JSON_EACH (member, resolved->params) {
        const struct sb_key *key = sb_keys_find(workload->params, member->string);
        if (key != artifact)
            add_option(command, key, member, arena);
    }
    if (artifact)
        add_artifact(resolved, artifact, scope);
    add_output(resolved, "csv", SB_WORKLOAD_CSV, arena);
    return sb_workload_duration_s(workload, params);
}

/* simbench itself stands in for the command of a soak that starts none. */
static void name_watcher(struct sb_resolved *resolved, struct sb_arena *arena)
{
    const struct sb_soak_options *options = &resolved->soak_options;
    const char *words[] = {resolved->places.simbench, "soak", options->pid ? "--pid" : "--cgroup",
                           options->pid ? sb_arena_printf(arena, "%d", (int)options->pid)
                                        : options->cgroup};
    for (size_t i = 0; i < SB_COUNT(words); i++)
        sb_strings_add(&resolved->command, words[i], arena);
}

/* Returns the longest that the soak may run. A workload's own duration may stand for that. */
static double resolve_soak(struct sb_resolved *resolved, double workload_s, struct sb_scope *scope)
{
    const cJSON *soak = definition_of(resolved)->soak;
    struct sb_soak_options *options = &resolved->soak_options;
    struct sb_error error;
    size_t before = scope->faults->count;
    options->exit_grace_s = resolved->exit_grace_s;
    resolved->soak = sb_scope_read(scope, sb_soak_keys, soak, options);
    resolved->exit_grace_s = options->exit_grace_s;
    double longest_s = sb_soak_longest_s(options);
    if (scope->faults->count != before ||
        (definition_of(resolved)->workload && !resolved->workload_params))
        return longest_s;
    if (sb_soak_is_attached(options) && !resolved->command.count)
        name_watcher(resolved, scope->arena);
    if (!sb_soak_options_check(options, &error))
        sb_faults_add(scope->faults, soak, "%s", error.message);
    else if (!(longest_s > 0) && !(workload_s > 0))
        sb_faults_add(scope->faults, soak,
                      "needs 'duration', to stop the command, or 'max_duration', for one that ends "
                      "by itself");
    else if (longest_s > 0 && longest_s <= workload_s)
        sb_faults_add(scope->faults, soak,
                      "the soak would end before the workload's duration of %s is over",
                      sb_format_duration(workload_s).text);
    return fmax(longest_s, workload_s);
}

static void resolve_timeout(struct sb_resolved *resolved, double stated_s, struct sb_faults *faults)
{
    const struct sb_case *definition = definition_of(resolved);
    resolved->timeout_s = definition->timeout_s;
    if (definition->timeout_s == 0)
        resolved->timeout_s = stated_s + resolved->soak_options.stop_timeout_s +
                              fmax(DEFAULT_TIMEOUT_S, stated_s / 10);
    else if (definition->timeout_s == resolved->soak_options.duration_s)
        sb_faults_add(faults, sb_json_get(definition->node, "timeout"),
                      "the timeout leaves the command no time to stop after the soak's duration; "
                      "raise it or leave it out");
    else if (definition->timeout_s < stated_s)
        sb_faults_add(faults, sb_json_get(definition->node, "timeout"),
                      "the timeout of %s is shorter than the case's duration of %s; raise it or "
                      "leave it out",
                      sb_format_duration(definition->timeout_s).text,
                      sb_format_duration(stated_s).text);
}

/* The platform's faults are found once, by sb_host_reveal, and not again for each case. */
static void resolve_surroundings(struct sb_resolved *resolved, struct sb_scope *scope)
{
    struct sb_faults ignored = {0}, *faults = scope->faults;
    scope->faults = definition_of(resolved)->node ? &ignored : faults;
    resolved->launcher = resolve_words(resolved->entry->host->platform->launcher, scope);
    sb_variables_add_platforms(resolved, scope);
    scope->faults = faults;
    sb_variables_add_cases(resolved, scope);
    sb_faults_release(&ignored);
}

static void resolve_requirements(struct sb_resolved *resolved, struct sb_scope *scope)
{
    const struct sb_case *definition = definition_of(resolved);
    struct sb_strings *files = &resolved->requirements.files;
    sb_scope_read(scope, sb_requirement_keys, definition->requirements, &resolved->requirements);
    /* Not from {work}, which starts empty. */
    for (size_t i = 0; i < files->count; i++)
        files->items[i] = sb_path_join(definition->cwd ? resolved->cwd : resolved->places.repo,
                                       files->items[i], scope->arena);
}

/* An archived file is named from {work}, so that its contract holds wherever the archive lies. */
static const char *resolve_path(const cJSON *node, bool external, const char *work,
                                struct sb_scope *scope)
{
    struct sb_error error;
    size_t before = scope->faults->count, length = strlen(work);
    const char *path = sb_scope_expand(scope, node);
    if (scope->faults->count != before)
        return node->valuestring;
    if (external)
        return *path && strcmp(path, "stdout") != 0 && strcmp(path, "stderr") != 0
                   ? sb_path_join(work, path, scope->arena)
                   : path;
    if (path == node->valuestring)
        return path;
    if (strncmp(path, work, length) == 0 && path[length] == '/') {
        path += length + strspn(path + length, "/");
        if (strcmp(path, "stdout") == 0 || strcmp(path, "stderr") == 0)
            path = sb_arena_printf(scope->arena, "./%s", path); /* a file, not the stream */
    }
    if (sb_contract_check_path(path, &error))
        return path;
    sb_faults_add(scope->faults, node, "%s", error.message);
    return node->valuestring;
}

/* Leaves what is malformed for the contract's reader to report. */
static const cJSON *resolve_paths(const cJSON *list, const char *key, const char *work,
                                  struct sb_scope *scope)
{
    cJSON *resolved = list ? sb_alias_empty(list, scope->arena) : NULL;
    SB_JSON_EACH (item, list) {
        cJSON *copy = sb_alias_append(resolved, item, scope->arena);
        if (!sb_json_get_string(item, key))
            continue;
        copy->child = NULL;
        SB_JSON_EACH (member, item) {
            cJSON *alias = sb_alias_append(copy, member, scope->arena);
            if (cJSON_IsString(member) && strcmp(member->string, key) == 0)
                alias->valuestring =
                    (char *)resolve_path(member, sb_json_get_bool(item, "external"), work, scope);
        }
    }
    return resolved;
}

/* Why the platform cannot run the case, or NULL. */
static const char *find_mismatch(const struct sb_resolved *resolved, struct sb_arena *arena)
{
    const struct sb_workload *workload = definition_of(resolved)->workload;
    int own = resolved->entry->host->platform->backend;
    struct sb_error lack;
    if (sb_entry_lacks_hosts(resolved->entry))
        return sb_arena_printf(arena, "it needs %" PRId64 " hosts of one platform, and has %zu",
                               definition_of(resolved)->group.size, resolved->entry->roster->count);
    if (!resolved->workload_params)
        return NULL;
    const struct sb_backend *needed = sb_workload_backend(workload, resolved->workload_params);
    if (needed->is_gpu &&
        strcmp(needed->name,
               sb_platform_backend_names[own == SB_PLATFORM_INTEL ? SB_PLATFORM_OPENCL : own]) != 0)
        return sb_arena_printf(
            arena, "a built-in GPU workload needs the backend '%s', and this platform's is '%s'",
            needed->name, sb_platform_backend_names[own]);
    return sb_workload_check_backend(workload, resolved->workload_params, &lack)
               ? NULL
               : sb_arena_strdup(arena, lack.message);
}

static void keep_own_part(struct sb_resolved *resolved)
{
    struct sb_strings *steps = resolved->steps, none = {0};
    if (resolved->group.rank) {
        resolved->command = definition_of(resolved)->workload ? resolved->command : none;
        resolved->soak = NULL;
        steps[SB_STEP_WARMUP] = none;
    } else if (resolved->group.count > 1) {
        steps[SB_STEP_SERVER] = steps[SB_STEP_READY] = none;
    }
}

static void resolve_state(struct sb_resolved *resolved, struct sb_arena *arena)
{
    const struct sb_case *definition = definition_of(resolved);
    resolved->state = (enum sb_case_state)definition->state;
    if (resolved->state != SB_STATE_READY)
        resolved->reason = definition->reason;
    else if ((resolved->reason = find_mismatch(resolved, arena)))
        resolved->state = SB_STATE_UNSUPPORTED;
    if (resolved->state != SB_STATE_READY)
        resolved->command = (struct sb_strings){0};
    resolved->uses_gpu = resolved->uses_gpu || resolved->requirements.gpus > 0;
}

void sb_entry_reveal(const struct sb_entry *entry, const struct sb_places *places,
                     const struct sb_secrets *secrets, struct sb_resolved *resolved,
                     struct sb_arena *arena, struct sb_faults *faults)
{
    const struct sb_case *definition = entry->variant->definition;
    struct sb_faults ignored = {0};
    struct sb_scope scope = {
        .arena = arena, .faults = faults ? faults : &ignored, .secrets = secrets};
    *resolved = (struct sb_resolved){
        .entry = entry, .places = *places, .exit_grace_s = definition->exit_grace_s};
    resolved->group = sb_entry_group(entry, arena);
    if (sb_case_shares_folders(definition))
        share_places(resolved, arena);
    places = &resolved->places;
    resolved->cwd = places->work;
    bind_placeholders(resolved, &scope);

    if (definition->cwd)
        resolved->cwd = sb_path_join(places->repo, sb_scope_expand(&scope, definition->cwd), arena);
    /* Only for what is run: a path with the port in it would differ between a run and its record.
     */
    size_t bound = scope.count;
    if (definition->server.command || definition->group_node)
        bind_partners(resolved, &scope);
    if (definition->server.command)
        resolve_ready_port(resolved, &scope);
    resolved->command = resolve_words(definition->command, &scope);
    double stated_s = definition->workload ? resolve_workload(resolved, &scope) : 0;
    if (definition->soak)
        stated_s = resolve_soak(resolved, stated_s, &scope);
    resolve_steps(resolved, &scope);
    resolve_timeout(resolved, stated_s, scope.faults);
    resolve_surroundings(resolved, &scope);
    scope.count = bound;
    resolve_requirements(resolved, &scope);
    resolved->artifacts = resolve_paths(definition->artifacts, "path", places->work, &scope);
    resolved->metrics = resolve_paths(definition->metrics, "artifact", places->work, &scope);
    if (definition->reader.artifact)
        resolved->reader_path =
            resolve_path(definition->reader.artifact, false, places->work, &scope);
    resolve_state(resolved, arena);
    keep_own_part(resolved);
    resolved->revealed = scope.revealed;
    resolved->revealed_count = scope.revealed_count;
    sb_faults_release(&ignored);
}

void sb_entry_resolve(const struct sb_entry *entry, const struct sb_places *places,
                      struct sb_resolved *resolved, struct sb_arena *arena,
                      struct sb_faults *faults)
{
    sb_entry_reveal(entry, places, NULL, resolved, arena, faults);
}

void sb_host_reveal(const struct sb_host *host, const struct sb_places *places,
                    const struct sb_secrets *secrets, struct sb_resolved *resolved,
                    struct sb_arena *arena, struct sb_faults *faults)
{
    static const struct sb_case no_case;
    static const struct sb_variant variant = {.definition = &no_case, .id = "inventory"};
    struct sb_entry *entry = sb_arena_alloc(arena, 1, sizeof *entry);
    *entry = (struct sb_entry){host, &variant, 1, .repetition = 1};
    sb_entry_reveal(entry, places, secrets, resolved, arena, faults);
}
