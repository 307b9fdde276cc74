/* A key has a part for each axis, followed by a NUL. No UTF-8 has the bytes below. */
#include "contract/coordinate.h"

#include <stdlib.h>

#define LACKING "\xff"
#define MEMBER '\xfe' /* in front of each name and each value */

static void add_members(struct sb_text *key, const struct sb_value *value)
{
    size_t start = key->length;
    sb_dictionary_add_part(key, "", 0);
    sb_dictionary_add_part(key, value->text, value->length - 1);
    for (size_t i = start; i < key->length - 1; i++)
        if (!key->data[i])
            key->data[i] = MEMBER;
}

bool sb_coordinate_take(const struct sb_metric *metric, const struct sb_rows *rows,
                        struct sb_text *key, struct sb_findings *findings)
{
    key->length = 0;
    for (size_t i = 0; i < metric->axis_count; i++) {
        const struct sb_contract_axis *axis = &metric->axes[i];
        size_t at = 0;
        while (at + 1 < axis->slot_count && !rows->values[axis->slots[at]].kind)
            at++;
        const struct sb_value *value = &rows->values[axis->slots[at]];
        if (value->kind == SB_VALUE_MEMBERS)
            add_members(key, value);
        else if (axis->may_lack &&
                 (!value->kind || (axis->tells_apart && !sb_value_is_plain(value))))
            sb_dictionary_add_part(key, LACKING, 1);
        else if (sb_rows_check_plain(rows, axis->slots[at], findings))
            sb_dictionary_add_part(key, value->text, value->length);
        else
            return false;
    }
    return true;
}

/* Control characters are encoded too, so that a coordinate is one printable line. */
static void add_encoded(struct sb_text *text, const char *part)
{
    for (const unsigned char *at = (const unsigned char *)part; *at; at++) {
        if (at[0] == 0xc2 && at[1] < 0xa0 && at[1])
            sb_text_printf(text, "%%C2%%%02X", *++at);
        else if (*at < ' ' || *at == 0x7f || *at == '%' || *at == ';' || *at == '=')
            sb_text_printf(text, "%%%02X", *at);
        else
            sb_text_add(text, (const char *)at, 1);
    }
}

struct pair {
    const char *name, *value;
};

static int compare_pairs(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->value, b->value);
}

void sb_coordinate_add(const struct sb_metric *metric, const char *key, enum sb_axes which,
                       struct sb_text *text)
{
    struct sb_arena arena = {0};
    struct pair *pairs = NULL;
    size_t count = 0;
    for (size_t i = 0; i < metric->axis_count; i++, key += strlen(key) + 1) {
        const struct sb_contract_axis *axis = &metric->axes[i];
        if (*key == *LACKING || (which == SB_AXES_OWN && axis->tells_apart) ||
            (which == SB_AXES_UNIQUE && !axis->is_unique))
            continue;
        if (*key != MEMBER)
            *SB_ARENA_PUSH(&arena, pairs, count) = (struct pair){axis->name, key};
        for (char *rest = *key == MEMBER ? sb_arena_strdup(&arena, key + 1) : NULL; rest;) {
            const char *name = strsep(&rest, (char[]){MEMBER, '\0'});
            const char *value = strsep(&rest, (char[]){MEMBER, '\0'});
            *SB_ARENA_PUSH(&arena, pairs, count) = (struct pair){name, value ? value : ""};
        }
    }
    if (count)
        qsort(pairs, count, sizeof *pairs, compare_pairs);
    for (size_t i = 0; i < count; i++) {
        sb_text_puts(text, i ? ";" : "");
        add_encoded(text, pairs[i].name);
        sb_text_puts(text, "=");
        add_encoded(text, pairs[i].value);
    }
    sb_arena_release(&arena);
}
