#include "device/choice.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum {
    MAX_ORDINAL = 9999,
};

static bool parse(const char *text, struct sb_device_choice *choice)
{
    size_t length = strcspn(text, ":");
    const char *which = text + length;
    *choice = (struct sb_device_choice){.all = strcmp(which, ":all") == 0};
    if (!sb_backend_find(text, length, &choice->backend) ||
        (*which && !sb_backend_of(choice->backend)->is_gpu))
        return false;
    if (!*which || choice->all)
        return true;
    int64_t ordinal = 0;
    if (!sb_parse_integer(which + 1, &ordinal, &(struct sb_error){0}))
        return false;
    choice->ordinal = (unsigned)ordinal;
    return ordinal >= 0 && ordinal <= MAX_ORDINAL;
}

bool sb_device_check(const char *text, struct sb_error *error)
{
    struct sb_device_choice choice;
    return parse(text, &choice) ||
           SB_FAIL(
               error, SB_ERROR_INPUT,
               "'%s' is not a device: write cpu, cuda, cuda:N or cuda:all, or the same with opencl",
               sb_excerpt(text).text);
}

bool sb_device_check_or_auto(const char *text, struct sb_error *error)
{
    struct sb_device_choice choice;
    return strcmp(text, "auto") == 0 || parse(text, &choice) ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "'%s' is not a device: write auto, cpu, cuda, cuda:N or cuda:all, or the same "
                   "with opencl",
                   sb_excerpt(text).text);
}

struct sb_device_choice sb_device_choose(const char *text)
{
    struct sb_device_choice choice = {SIMRT_CPU, .all = true};
    if (strcmp(text, "auto") != 0)
        parse(text, &choice);
    return choice;
}

struct sb_formatted sb_device_label(const struct sb_device_choice *choice)
{
    const struct sb_backend *backend = sb_backend_of(choice->backend);
    struct sb_formatted label;
    if (backend->is_gpu)
        snprintf(label.text, sizeof label.text, "%s:%u", backend->name, choice->ordinal);
    else
        snprintf(label.text, sizeof label.text, "%s", backend->name);
    return label;
}

const struct sb_backend *sb_device_backend(const char *text)
{
    return sb_backend_of(sb_device_choose(text).backend);
}

bool sb_device_names_gpu(const char *text)
{
    return sb_device_backend(text)->is_gpu;
}
