/* The version of the rules by which a case is resolved and judged, and a host passes preflight.
 *
 * Raise it with any change that gives stored evidence another status, figure or soak verdict, or a
 * stored manifest another command, environment or limit. A reader judges again only what has its
 * own rules, so no old judge is kept. */
#ifndef SB_BASE_RULES_H
#define SB_BASE_RULES_H

#include "base/json.h"

enum {
    SB_RULES = 2,
};

/* Those that judged a document: 1 if it names none, and NaN if that is no number. */
static inline double sb_rules_of(const cJSON *document)
{
    return sb_json_get(document, "rules") ? sb_json_get_number(document, "rules") : 1;
}

#endif
