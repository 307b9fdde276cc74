/* A campaign's progress on stderr: a line for each host and finished case, and on a terminal one
 * more that follows the running case. A fleet gets such a line for each host. For one soak, its
 * output in place of the first two. */
#ifndef SB_CMD_PROGRESS_H
#define SB_CMD_PROGRESS_H

#include "campaign/observer.h"
#include "cmd/command.h"

struct sb_progress {
    enum sb_display display;
    bool live;
    bool mid_line;    /* the command has left a line of the terminal open */
    bool held_up[2];  /* by the reader of each stream */
    bool has_skipped; /* some of the command's output, for that reason */
    size_t number, total;
    const struct sb_entry *entry;
    double campaign_started_s, case_started_s;
    int shown;       /* columns of the live line */
    int board_lines; /* of a fleet's, above the cursor */
};

/* Counts from `finished`, which a resume has behind it. The observer points to `progress`. */
struct sb_observer sb_progress_start(struct sb_progress *progress, enum sb_display display,
                                     size_t finished, size_t total);

/* Takes the live line off the terminal, or ends the line that the command left open. */
void sb_progress_clear(struct sb_progress *progress);

#endif
