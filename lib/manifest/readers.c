#include "manifest/readers.h"

#include <string.h>

#include "base/embedded.h"
#include "contract/contract.h"

#define FOLDER "manifests/readers/"

const struct sb_key sb_reader_keys[] = {
    {"name", SB_KEY_TEXT, offsetof(struct sb_reader_choice, name), .required = true,
     .value_name = "NAME", .help = "One of those that `simbench readers` lists."},
    {"artifact", SB_KEY_ANY, offsetof(struct sb_reader_choice, artifact), .value_name = "PATH",
     .help = "The file in `{work}` that it reads, in place of stdout."},
    {0},
};

struct sb_strings sb_reader_names(struct sb_arena *arena)
{
    struct sb_strings names = {0};
    for (const struct sb_embedded_file *file = sb_embedded_files; file->path; file++)
        if (sb_string_starts_with(file->path, FOLDER))
            sb_strings_add(&names,
                           sb_arena_copy(arena, file->path + strlen(FOLDER),
                                         strlen(file->path) - strlen(FOLDER ".json")),
                           arena);
    return names;
}

bool sb_reader_check_name(const char *name, struct sb_error *error)
{
    struct sb_arena arena = {0};
    struct sb_strings names = sb_reader_names(&arena);
    struct sb_text hint = {0};
    sb_text_add_hint(&hint, name, &names);
    bool ok = sb_strings_contain(&names, name) ||
              SB_FAIL(error, SB_ERROR_INPUT, "there is no reader '%s'; %s", sb_excerpt(name).text,
                      hint.data);
    sb_text_release(&hint);
    sb_arena_release(&arena);
    return ok;
}

struct sb_reader_choice sb_reader_choose(const cJSON *node, struct sb_arena *arena,
                                         struct sb_faults *faults)
{
    struct sb_reader_choice choice = {0};
    struct sb_error error;
    if (cJSON_IsString(node))
        choice.name = node->valuestring;
    else if (node && !cJSON_IsObject(node))
        sb_faults_add(faults, node, "must be a reader's name, or an object with 'name', got %s",
                      sb_json_type_name(node));
    else if (node)
        sb_keys_read(sb_reader_keys, node, &choice, arena, faults);
    if (choice.artifact && !cJSON_IsString(choice.artifact)) {
        sb_faults_add(faults, choice.artifact, "must be a string, got %s",
                      sb_json_type_name(choice.artifact));
        choice.artifact = NULL;
    }
    /* One with a placeholder is checked when that is filled in. */
    if (choice.artifact && !strchr(choice.artifact->valuestring, '{') &&
        !sb_contract_check_path(choice.artifact->valuestring, &error))
        sb_faults_add(faults, choice.artifact, "%s", error.message);
    return choice;
}

/* The file's name comes first in each entry, as a user would write it. */
static void add_entries(cJSON *list, const cJSON *entries, const char *key, const char *path)
{
    SB_JSON_EACH (entry, entries) {
        cJSON *copy = sb_json_add_object(list, NULL);
        if (!sb_json_get(entry, key))
            sb_json_add_string(copy, key, path);
        SB_JSON_EACH (member, entry)
            sb_json_add(copy, member->string, sb_json_copy(member));
    }
}

cJSON *sb_reader_describe(const char *name, const char *path)
{
    struct sb_text wanted = {0};
    struct sb_error unused;
    sb_text_printf(&wanted, FOLDER "%s.json", name);
    const struct sb_embedded_file *file = sb_embedded_find(wanted.data);
    sb_text_release(&wanted);
    if (!file)
        return NULL;
    cJSON *reader = sb_json_parse(file->path, file->text, file->length, &unused);
    cJSON *root = sb_json_object();
    sb_json_add_string(root, "description", sb_json_get_string(reader, "description"));
    cJSON *artifacts = sb_json_add_array(root, "artifacts");
    cJSON *metrics = sb_json_add_array(root, "metrics");
    const cJSON *stream = path ? NULL : sb_json_first(sb_json_get(reader, "streams"));
    do {
        const char *each = path ? path : stream ? stream->valuestring : "stdout";
        add_entries(artifacts, sb_json_get(reader, "artifacts"), "path", each);
        add_entries(metrics, sb_json_get(reader, "metrics"), "artifact", each);
    } while (stream && (stream = stream->next) != NULL);
    cJSON_Delete(reader);
    return root;
}
