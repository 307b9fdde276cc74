#include "publish/variable.h"

#include <stdlib.h>

const char *sb_variable_get(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool sb_variable_get_credential(const char *name, const char **value, struct sb_error *error)
{
    *value = sb_variable_get(name);
    for (const unsigned char *at = (const unsigned char *)*value; at && *at; at++)
        if (*at < ' ' || *at > '~')
            return SB_FAIL(error, SB_ERROR_INPUT,
                           "%s holds a line break or another character that is not printable ASCII",
                           name);
    return true;
}
