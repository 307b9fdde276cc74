#include "archive/ab_notes.h"

#include <math.h>
#include <string.h>

const char *const sb_ab_cases[2] = {"old", "new"};

static const char *const end_names[] = {"unfinished", "settled", "out_of_time", "out_of_pairs",
                                        "interrupted"};

cJSON *sb_ab_notes_write(const struct sb_ab_notes *notes)
{
    cJSON *root = sb_json_object();
    sb_json_add_string(root, "a", notes->labels[0]);
    sb_json_add_string(root, "b", notes->labels[1]);
    sb_json_add_integer(root, "seed", notes->seed);
    sb_json_add_string(root, "order", notes->order);
    sb_json_add_number(root, "elapsed_s", round(notes->elapsed_s * 1e3) / 1e3);
    sb_json_add_string(root, "end", end_names[notes->end]);
    return root;
}

const struct sb_ab_notes *sb_ab_notes_read(const cJSON *campaign, struct sb_arena *arena)
{
    const cJSON *root = sb_json_get(campaign, "ab");
    if (!root)
        return NULL;
    struct sb_ab_notes *notes = sb_arena_alloc(arena, 1, sizeof *notes);
    double seed = sb_json_get_number(root, "seed");
    *notes = (struct sb_ab_notes){{sb_json_get_text(root, "a"), sb_json_get_text(root, "b")},
                                  fabs(seed) < 0x1p53 ? (int64_t)seed : 0,
                                  sb_json_get_text(root, "order"),
                                  sb_json_get_number(root, "elapsed_s"),
                                  SB_AB_UNFINISHED};
    for (size_t i = 0; i < SB_COUNT(end_names); i++)
        if (strcmp(sb_json_get_text(root, "end"), end_names[i]) == 0)
            notes->end = (enum sb_ab_end)i;
    return notes;
}
