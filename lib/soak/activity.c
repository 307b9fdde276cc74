#include "soak/probe.h"

const struct sb_soak_probe sb_activity_probe = {0};
