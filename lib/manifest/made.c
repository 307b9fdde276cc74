#include "manifest/made.h"

#include <stdlib.h>
#include <string.h>

#include "manifest/placeholder.h"

void sb_manifest_add_literal(cJSON *parent, const char *key, const char *value,
                             struct sb_faults *faults)
{
    struct sb_text text = {0};
    if (!sb_utf8_is_valid(value, strlen(value)))
        sb_faults_add(faults, NULL,
                      "simbench: '%s' is not UTF-8, which an archive needs; put the command in a "
                      "script",
                      sb_excerpt(value).text);
    sb_placeholder_escape(value, &text);
    sb_json_add_string(parent, key, sb_text_string(&text));
    sb_text_release(&text);
}

void sb_manifest_add_literals(cJSON *list, const struct sb_strings *values,
                              struct sb_faults *faults)
{
    for (size_t i = 0; i < values->count; i++)
        sb_manifest_add_literal(list, NULL, values->items[i], faults);
}

void sb_manifest_keep_locale(cJSON *definition, struct sb_faults *faults)
{
    const char *locale = getenv("LC_ALL");
    sb_manifest_add_literal(sb_json_add_object(definition, "env"), "LC_ALL", locale ? locale : "",
                            faults);
}

/* A place in it would only confuse. */
static void drop_places(struct sb_faults *faults)
{
    for (size_t i = 0; i < faults->messages.count; i++) {
        const char *path = strstr(faults->messages.items[i], ": platforms.");
        const char *what = path ? strstr(path + 1, ": ") : NULL;
        if (what)
            faults->messages.items[i] = sb_arena_printf(&faults->arena, "simbench%s", what);
    }
}

bool sb_manifest_load_made(struct sb_manifest *manifest, cJSON *root)
{
    if (!manifest->faults.count) {
        struct sb_text text = {0};
        sb_json_print(root, &text);
        sb_manifest_release(manifest);
        sb_manifest_load_text(manifest, "the command line", &text);
        drop_places(&manifest->faults);
        sb_text_release(&text);
    }
    cJSON_Delete(root);
    return !manifest->faults.count;
}
