/* What the controller answers to each frame from a host. */
#ifndef SB_FLEET_TALK_H
#define SB_FLEET_TALK_H

#include "fleet/visit.h"

/* Moves the visit's phase and deadlines on. An error is a failure of that host, of the kind
 * SB_ERROR_UNSUPPORTED if it fails preflight. */
bool sb_talk_answer(struct sb_visit *visit, const struct sb_frame *frame, struct sb_error *error);

void sb_talk_say(struct sb_visit *visit, enum sb_frame_kind kind);

#endif
