#include "soak/files.h"

#include "soak/probe.h"

bool sb_job_files_start(struct sb_job_files *files, const struct sb_soak_options *options,
                        const struct sb_process *process, const char *archive,
                        struct sb_error *error)
{
    (void)process, (void)archive, (void)error;
    files->options = options;
    return true;
}

void sb_job_files_finish(struct sb_job_files *files, cJSON *observed)
{
    (void)files, (void)observed;
}

void sb_job_files_release(struct sb_job_files *files)
{
    *files = (struct sb_job_files){0};
}

const struct sb_soak_probe sb_files_probe = {0};
