/* JSON documents as cJSON trees, read strictly and written exactly.
 *
 * Use these calls in place of cJSON's parser, look-ups, number and string constructors. A number
 * is a raw node that keeps its text, so that printing changes no digit. Constructors never return
 * NULL, and accessors accept it. Free a tree with cJSON_Delete. */
#ifndef SB_BASE_JSON_H
#define SB_BASE_JSON_H

#include <cJSON.h>
#include <stdint.h>

#include "base/file.h"

/* Declares `item` and loops over the members of an array or object, which may be NULL. */
#define SB_JSON_EACH(item, parent)                                                                 \
    for (const cJSON *(item) = sb_json_first(parent); (item); (item) = (item)->next)

static inline const cJSON *sb_json_first(const cJSON *parent)
{
    return parent ? parent->child : NULL;
}

/* Parses one document. Duplicate keys and trailing text are errors, reported as
 * "NAME:LINE:COLUMN: what is wrong". */
cJSON *sb_json_parse(const char *name, const char *text, size_t length, struct sb_error *error);
cJSON *sb_json_read_file(const char *path, size_t limit_bytes, struct sb_error *error);

/* Indented, with a final newline. */
void sb_json_print(const cJSON *node, struct sb_text *text);
/* On one line, without a newline. */
void sb_json_print_compact(const cJSON *node, struct sb_text *text);
bool sb_json_write_file(const char *path, const cJSON *root, enum sb_durability durability,
                        struct sb_error *error);

/* A member by its exact name, or NULL. */
const cJSON *sb_json_get(const cJSON *object, const char *key);
/* A member's value; NULL, NaN or false if it is missing or of another type. */
const char *sb_json_get_string(const cJSON *object, const char *key);
double sb_json_get_number(const cJSON *object, const char *key);
bool sb_json_get_bool(const cJSON *object, const char *key);

/* Like sb_json_get_string, with "" in place of NULL. */
const char *sb_json_get_text(const cJSON *object, const char *key);

/* A number's value is `valuedouble`, and its text `valuestring`. */
bool sb_json_is_number(const cJSON *node);
/* The text of a string, number or boolean, and NULL for anything else. */
const char *sb_json_scalar_text(const cJSON *node);
/* "a string", "a list" and so on, for messages. */
const char *sb_json_type_name(const cJSON *node);
/* Same values, and same members in the same order. Two NULLs are equal. */
bool sb_json_equal(const cJSON *a, const cJSON *b);
/* Whether the node, or any below it, is a string that has that part. */
bool sb_json_mentions(const cJSON *node, const char *part);

cJSON *sb_json_object(void);
cJSON *sb_json_array(void);
cJSON *sb_json_copy(const cJSON *node);

/* Each appends to an object under `key`, or to an array if `key` is NULL, and returns the new node.
 * A NULL item or string, and a number that is not finite, become null. Bytes that are not UTF-8
 * become \xNN. */
cJSON *sb_json_add(cJSON *parent, const char *key, cJSON *item);
cJSON *sb_json_add_object(cJSON *parent, const char *key);
cJSON *sb_json_add_array(cJSON *parent, const char *key);
cJSON *sb_json_add_string(cJSON *parent, const char *key, const char *value);
cJSON *sb_json_add_strings(cJSON *parent, const char *key, const struct sb_strings *values);
cJSON *sb_json_add_number(cJSON *parent, const char *key, double value);
cJSON *sb_json_add_integer(cJSON *parent, const char *key, int64_t value);
cJSON *sb_json_add_bool(cJSON *parent, const char *key, bool value);

/* A measured number, rounded to six digits. One that is not finite is null. */
void sb_json_add_figure(cJSON *parent, const char *key, double value);

/* Gives a string node a copy of `text`. */
void sb_json_replace_text(cJSON *string, const char *text);

/* Like sb_json_add, in place of any member of that name. */
cJSON *sb_json_set(cJSON *object, const char *key, cJSON *item);

/* Adds an object made of strings that are each NAME=VALUE. */
cJSON *sb_json_add_settings(cJSON *parent, const char *key, const struct sb_strings *settings);

#endif
