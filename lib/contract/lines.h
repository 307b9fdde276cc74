/* Looking for lines in a file: where reading starts, `lines`, `when` and `unless`. */
#ifndef SB_CONTRACT_LINES_H
#define SB_CONTRACT_LINES_H

#include "contract/findings.h"
#include "contract/model.h"

/* Reads from the stream's start, and leaves in `lines->line` the first line that `skip_lines` and
 * `skip_until` do not pass over. Release the reader either way. */
bool sb_lines_start(struct sb_line_reader *lines, FILE *stream, const struct sb_layout *layout,
                    struct sb_error *error);

/* Moves the stream to that line, and gives the number of those before it. */
bool sb_lines_seek_start(FILE *stream, const struct sb_layout *layout, uint64_t *skipped,
                         struct sb_error *error);

/* Whether any line of the stream matches. */
bool sb_lines_find(FILE *stream, const char *pattern, bool *is_found, struct sb_error *error);

/* Holds the stream to an artifact's `must` and `never`. */
void sb_lines_judge(const struct sb_artifact *artifact, FILE *stream, struct sb_findings *findings);

#endif
