/* Takes the secrets out of a manifest's strings: see secrets.h. */
#include "manifest/manifest.h"

struct hiding {
    struct sb_secrets *secrets;
    sb_secret_visitor *visit;
    struct sb_masks own; /* of one case or platform: also the values that could be plain words */
    struct sb_dictionary listed_places, values, variables;
    struct {
        const cJSON **items;
        size_t count;
    } * listed;                    /* by place */
    struct sb_strings variable_of; /* by value */
    size_t unnamed;
    struct sb_arena scratch;

    /* Where the walk is. */
    const cJSON *owner, *member;
    const char *place; /* of the member */
    bool in_case;
};

/* Places in the file grow in document order, so the last member that starts before it holds it. */
static const char *place_of(const struct hiding *hiding, const cJSON *string)
{
    struct sb_text place = {0};
    sb_text_puts(&place, hiding->place);
    for (const cJSON *node = hiding->member; node != string;) {
        size_t index = 0;
        for (node = node->child; node->next && node->next->valueint <= string->valueint; index++)
            node = node->next;
        if (node->string)
            sb_text_printf(&place, ".%s", node->string);
        else
            sb_text_printf(&place, "[%zu]", index);
    }
    return sb_text_finish(&place, &hiding->secrets->arena);
}

static bool is_key(const struct hiding *hiding, const char *key)
{
    return strcmp(hiding->member->string, key) == 0;
}

/* The variable that gives this value. `name` is the one to take unless it gives another, or NULL.
 */
static const char *variable_for(struct hiding *hiding, const char *value, const char *name)
{
    size_t known = hiding->variables.count, number = sb_dictionary_number(&hiding->values, value);
    if (number < hiding->variable_of.count)
        return hiding->variable_of.items[number];
    if (!name || sb_dictionary_number(&hiding->variables, name) < known)
        name = sb_arena_printf(&hiding->secrets->arena, "SIMBENCH_SECRET_%zu", ++hiding->unnamed);
    sb_strings_add(&hiding->variable_of, name, &hiding->scratch);
    return name;
}

/* The name of the variable whose whole value that is, or NULL. */
static const char *own_name(const struct hiding *hiding, const cJSON *string, size_t length)
{
    return is_key(hiding, "env") && length == strlen(string->valuestring) ? string->string : NULL;
}

static void learn(cJSON *string, struct sb_secret_spans found, void *context)
{
    struct hiding *hiding = context;
    for (size_t i = 0; i < found.count; i++) {
        const char *name = own_name(hiding, string, found.items[i].length);
        if (name && strcmp(string->valuestring, SB_HIDDEN) != 0)
            variable_for(hiding, string->valuestring, name);
        if (sb_secret_is_distinct(found.items[i]))
            sb_masks_add(&hiding->secrets->masks, found.items[i]);
    }
}

static void learn_own(cJSON *string, struct sb_secret_spans found, void *context)
{
    (void)string;
    for (size_t i = 0; i < found.count; i++)
        sb_masks_add(context, found.items[i]);
}

static struct sb_secret *add_secret(struct hiding *hiding, const cJSON *string, const char *place,
                                    size_t at)
{
    struct sb_secrets *secrets = hiding->secrets;
    size_t known = secrets->strings.count;
    if (sb_dictionary_add(&secrets->strings, (const void *)&string->valuestring, sizeof(char *)) ==
        known)
        *SB_ARENA_PUSH(&secrets->arena, secrets->firsts, known) = secrets->count;
    struct sb_secret *secret = SB_ARENA_PUSH(&secrets->arena, secrets->items, secrets->count);
    *secret = (struct sb_secret){string, at, hiding->owner, place,
                                 .has_placeholders = hiding->in_case || is_key(hiding, "env") ||
                                                     is_key(hiding, "launcher")};
    return secret;
}

/* Returns whether a snapshot's list names any in the string. */
static bool take_listed(struct hiding *hiding, const cJSON *string)
{
    if (!hiding->listed_places.count || !strstr(string->valuestring, SB_HIDDEN))
        return false;
    const char *place = place_of(hiding, string);
    size_t number = sb_dictionary_find(&hiding->listed_places, place, strlen(place)), end = 0;
    for (size_t i = 0; number != SB_NOT_FOUND && i < hiding->listed[number].count; i++) {
        const cJSON *item = hiding->listed[number].items[i];
        double at = sb_json_get_number(item, "at");
        if (!(at >= (double)end && at < (double)strlen(string->valuestring)) ||
            !sb_string_starts_with(string->valuestring + (size_t)at, SB_HIDDEN))
            continue;
        add_secret(hiding, string, place, (size_t)at)->variable =
            sb_json_get_text(item, "variable");
        end = (size_t)at + strlen(SB_HIDDEN);
    }
    return end;
}

static void hide(cJSON *string, struct sb_secret_spans found, void *context)
{
    struct hiding *hiding = context;
    struct sb_secrets *secrets = hiding->secrets;
    if (take_listed(hiding, string))
        return;
    bool is_run = is_key(hiding, "command") || is_key(hiding, "env") || is_key(hiding, "setup") ||
                  is_key(hiding, "before_each") || is_key(hiding, "teardown") ||
                  is_key(hiding, "server") || is_key(hiding, "launcher");
    const char *real = string->valuestring;
    found = sb_masks_find(is_run ? &hiding->own : &secrets->masks, real, found, &hiding->scratch);
    if (!found.count)
        return;
    const char *place = place_of(hiding, string);
    const char *shown = sb_spans_hide(real, found, &hiding->scratch);
    string->valuestring = NULL;
    sb_json_replace_text(string, shown);
    for (size_t i = 0, at = 0; i < found.count; i++) {
        const char *before = i ? found.items[i - 1].text + found.items[i - 1].length : real;
        const char *value =
            sb_arena_copy(&secrets->arena, found.items[i].text, found.items[i].length);
        at += (size_t)(found.items[i].text - before);
        struct sb_secret *secret = add_secret(hiding, string, place, at);
        secret->value = strcmp(value, SB_HIDDEN) == 0 ? NULL : value;
        const char *name = own_name(hiding, string, strlen(SB_HIDDEN));
        secret->variable =
            secret->value ? variable_for(hiding, value, name)
            : name        ? name
                   : variable_for(hiding, sb_arena_printf(&hiding->scratch, "%s %zu", place, at),
                                  NULL);
        at += strlen(SB_HIDDEN);
    }
    cJSON_free((void *)real);
}

/* Names and contracts must stay as they are, and a matrix's values are parts of names. */
static bool may_hold_secrets(const char *key)
{
    const char *keys[] = {"command",     "env",           "params",       "soak",        "cwd",
                          "requires",    "reason",        "result_scope", "paper_claim", "probes",
                          "ssh_options", "slurm_options", "setup",        "before_each", "teardown",
                          "launcher",    "server"};
    return sb_strings_contain(&(struct sb_strings){keys, SB_COUNT(keys)}, key) ||
           (sb_key_is_annotation(key) && strcmp(key, SB_SECRETS_KEY) != 0);
}

static void walk_members(struct hiding *hiding, const cJSON *object, const char *place,
                         bool in_case)
{
    const cJSON *members = cJSON_IsObject(object) ? object : NULL;
    hiding->own.more = &hiding->secrets->masks;
    SB_JSON_EACH (member, hiding->visit == hide ? members : NULL)
        if (may_hold_secrets(member->string))
            sb_secrets_find_in_json((cJSON *)member, learn_own, &hiding->own);
    SB_JSON_EACH (member, members) {
        if (!may_hold_secrets(member->string))
            continue;
        struct sb_text text = {0};
        sb_text_printf(&text, "%s%s%s", place, *place ? "." : "", member->string);
        hiding->owner = in_case ? object : member;
        hiding->member = member;
        hiding->place = text.data;
        hiding->in_case = in_case;
        sb_secrets_find_in_json((cJSON *)member, hiding->visit, hiding);
        sb_text_release(&text);
    }
    sb_masks_release(&hiding->own);
}

static void walk(struct hiding *hiding, const struct sb_manifest *manifest,
                 sb_secret_visitor *visit)
{
    struct sb_text place = {0};
    const cJSON *platforms = sb_json_get(manifest->root, "platforms");
    hiding->visit = visit;
    walk_members(hiding, manifest->root, "", false);
    for (size_t i = 0; i < manifest->catalog.count; i++) {
        const cJSON *entry = manifest->catalog.entries[i].node;
        sb_text_truncate(&place, 0);
        sb_text_printf(&place, "catalog.%s", entry->string);
        walk_members(hiding, entry, place.data, true);
    }
    SB_JSON_EACH (platform, cJSON_IsObject(platforms) ? platforms : NULL) {
        size_t index = 0;
        sb_text_truncate(&place, 0);
        sb_text_printf(&place, "platforms.%s", platform->string);
        walk_members(hiding, platform, place.data, false);
        size_t length = place.length;
        SB_JSON_EACH (item, sb_json_get(platform, "cases")) {
            sb_text_truncate(&place, length);
            sb_text_printf(&place, ".cases[%zu]", index++);
            walk_members(hiding, item, place.data, true);
        }
    }
    sb_text_release(&place);
}

void sb_manifest_hide_secrets(struct sb_manifest *manifest)
{
    struct hiding hiding = {.secrets = &manifest->secrets};
    struct sb_arena *scratch = &hiding.scratch;
    hiding.listed_places.arena = hiding.values.arena = hiding.variables.arena = scratch;
    SB_JSON_EACH (item, sb_json_get(manifest->root, SB_SECRETS_KEY)) {
        size_t known = hiding.listed_places.count;
        size_t number =
            sb_dictionary_number(&hiding.listed_places, sb_json_get_text(item, "place"));
        if (number == known)
            hiding.listed = sb_arena_grow(scratch, hiding.listed, known, sizeof *hiding.listed);
        hiding.listed[number].items = sb_arena_grow(scratch, (void *)hiding.listed[number].items,
                                                    hiding.listed[number].count, sizeof(void *));
        hiding.listed[number].items[hiding.listed[number].count++] = item;
    }
    walk(&hiding, manifest, learn);
    walk(&hiding, manifest, hide);
    sb_arena_release(scratch);
}
