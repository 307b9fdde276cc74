#include "bench/inject.h"

#include <inttypes.h>
#include <string.h>

#include "host/sysfs.h"

static bool parse_place(const char *text, const char *const *places, int *place,
                        struct sb_arena *arena, struct sb_error *error)
{
    struct sb_strings known = {0};
    struct sb_text hint = {0};
    for (*place = 0; places[*place]; ++*place) {
        if (strcmp(places[*place], text) == 0)
            return true;
        sb_strings_add(&known, places[*place], arena);
    }
    sb_text_add_hint(&hint, text, &known);
    return SB_FAIL(error, SB_ERROR_INPUT, "unknown place '%s'; %s", sb_excerpt(text).text,
                   sb_text_finish(&hint, arena));
}

static bool parse_parts(const struct sb_strings *parts, struct sb_injection *injection,
                        struct sb_error *error)
{
    int64_t bit = 0, row = 1;
    injection->in_last_byte = strcmp(parts->items[1], "last") == 0;
    if ((!injection->in_last_byte &&
         !sb_parse_size(parts->items[1], &injection->offset_bytes, error)) ||
        !sb_parse_integer(parts->items[2], &bit, error) ||
        (parts->items[3] && !sb_parse_integer(parts->items[3], &row, error)))
        return false;
    if (bit < 0 || bit > 7)
        return SB_FAIL(error, SB_ERROR_INPUT, "the bit of a byte is 0..7, got %" PRId64, bit);
    if (row < 1)
        return SB_FAIL(error, SB_ERROR_INPUT, "rows count from 1, got %" PRId64, row);
    injection->bit = (unsigned)bit;
    injection->row = (uint64_t)row;
    return true;
}

bool sb_injection_parse(const char *text, const char *const *places, struct sb_injection *injection,
                        struct sb_error *error)
{
    *injection = (struct sb_injection){.pending = text != NULL};
    if (!text)
        return true;
    struct sb_arena arena = {0};
    struct sb_strings parts = sb_sysfs_split(text, ":", &arena);
    bool ok = (parts.count == 3 || parts.count == 4) && !strstr(text, "::");
    if (!ok)
        sb_error_set(error, SB_ERROR_INPUT,
                     "write PLACE:OFFSET:BIT[:ROW], such as %s:last:7; got '%s'", places[0],
                     sb_excerpt(text).text);
    ok = ok && parse_place(parts.items[0], places, &injection->place, &arena, error) &&
         parse_parts(&parts, injection, error);
    sb_arena_release(&arena);
    return ok;
}

bool sb_injection_flip(struct sb_injection *injection, struct sb_device *device,
                       const struct simrt_buffer *buffer, size_t bytes, struct sb_error *error)
{
    size_t offset = injection->in_last_byte ? bytes - 1 : injection->offset_bytes;
    unsigned char byte = 0;
    if (offset >= bytes)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "cannot inject at offset %zu: that place has %zu bytes", offset, bytes);
    if (!simrt_buffer_download(buffer, offset, &byte, 1, &device->fault))
        return sb_device_fail(device, error);
    byte ^= (unsigned char)(1U << injection->bit);
    injection->pending = false;
    return simrt_buffer_upload(buffer, offset, &byte, 1, &device->fault) ||
           sb_device_fail(device, error);
}
