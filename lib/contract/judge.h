/* The state of one artifact or metric while its source is read. */
#ifndef SB_CONTRACT_JUDGE_H
#define SB_CONTRACT_JUDGE_H

#include "contract/figure.h"

struct sb_artifact_judge {
    const struct sb_artifact *artifact;
    struct sb_findings findings, holes;
    int64_t row_count;
    struct sb_repeats repeats;
    struct sb_text key;
};

void sb_artifact_judge_init(struct sb_artifact_judge *judge, const struct sb_artifact *artifact,
                            struct sb_judgement *judgement);
/* Size and holes. It moves the file's offset. */
void sb_artifact_judge_file(struct sb_artifact_judge *judge, int fd, bool at_run_time);
void sb_artifact_judge_row(struct sb_artifact_judge *judge, const struct sb_rows *rows);
/* After a pass that met no malformed row. */
void sb_artifact_judge_end(struct sb_artifact_judge *judge, const struct sb_rows *rows);
/* Adds to the judgement, and releases the judge. */
void sb_artifact_judge_deliver(struct sb_artifact_judge *judge);

struct sb_metric_judge {
    const struct sb_metric *metric;
    struct sb_findings findings, thresholds;
    struct sb_figure_reader figures;
    struct sb_dictionary coordinates; /* keys, as contract/coordinate.h makes them */
    struct sb_series {
        double *values;
        size_t count;
        double step; /* the finest */
    } * series;      /* one for each coordinate */
    int64_t row_count;
    struct sb_repeats repeats;
    struct sb_text key;
    bool complete;
};

/* The judge must not move after this. */
void sb_metric_judge_init(struct sb_metric_judge *judge, const struct sb_metric *metric,
                          struct sb_judgement *judgement);
void sb_metric_judge_row(struct sb_metric_judge *judge, const struct sb_rows *rows);
/* After a pass that met no malformed row. */
void sb_metric_judge_end(struct sb_metric_judge *judge, const struct sb_rows *rows);
/* Adds to the judgement, and releases the judge. */
void sb_metric_judge_deliver(struct sb_metric_judge *judge);
void sb_metric_judge_release(struct sb_metric_judge *judge);

#endif
