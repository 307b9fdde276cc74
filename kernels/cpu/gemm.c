#include "kernels/cpu/gemm.h"

#include <string.h>

#include "kernels/cpu/share.h"
#include "kernels/gemm_rounded.h"

/* In words. Of all matrices but A, that is the worker's own columns. */
static struct sb_share share_of(const struct sb_gemm_job *job, enum sb_gemm_matrix matrix,
                                size_t worker, size_t workers)
{
    return sb_share_of(sb_gemm_words(job, matrix), 1, worker, workers);
}

static uint64_t *words_of(const struct sb_gemm_job *job, enum sb_gemm_matrix matrix)
{
    return job->matrices[matrix];
}

void sb_cpu_gemm_fill(const void *job, size_t worker, size_t workers)
{
    const struct sb_gemm_job own = *(const struct sb_gemm_job *)job;
    struct sb_share share = share_of(&own, own.target, worker, workers);
    for (size_t i = share.begin; i < share.end; i++)
        words_of(&own, own.target)[i] = sb_gemm_input_word(&own, i);
}

void sb_cpu_gemm_recheck(const void *job, size_t worker, size_t workers)
{
    const struct sb_gemm_job own = *(const struct sb_gemm_job *)job;
    struct sb_share share = share_of(&own, own.target, worker, workers);
    for (size_t i = share.begin; i < share.end; i++)
        sb_kernel_tally_compare(&own.tallies[worker], i, sb_gemm_input_word(&own, i),
                                words_of(&own, own.target)[i]);
    own.tallies[worker].compared += share.end - share.begin;
}

void sb_cpu_gemm_multiply(const void *job, size_t worker, size_t workers)
{
    const struct sb_gemm_job *own = job;
    const struct sb_gemm_isa *isa = sb_gemm_isa_best();
    (own->precision == SB_GEMM_FP64 ? isa->fp64 : isa->fp32)(
        words_of(own, SB_GEMM_A),
        words_of(own, SB_GEMM_B) + share_of(own, SB_GEMM_B, worker, workers).begin,
        words_of(own, own->target) + share_of(own, own->target, worker, workers).begin);
}

void sb_cpu_gemm_weigh(const void *job, size_t worker, size_t workers)
{
    const struct sb_gemm_job *own = job;
    for (size_t column = worker; column < own->k; column += workers) {
        if (own->tolerance > 0)
            own->checksums[column].rounded = sb_gemm_rounded_checksum(own, column, 0, 1);
        else
            own->checksums[column].exact = sb_gemm_exact_checksum(own, column, 0, 1);
    }
}

static bool column_is_right(const struct sb_gemm_job *job, size_t column)
{
    if (job->tolerance > 0)
        return sb_gemm_tolerates(job, sb_gemm_rounded_residue(job, column, 0, 1));
    return sb_gemm_exact_residue(job, column, 0, 1) == 0;
}

/* Each worker checks the next one's columns, so that a faulty core does not judge itself. */
void sb_cpu_gemm_audit(const void *job, size_t worker, size_t workers)
{
    const struct sb_gemm_job *own = job;
    struct sb_share share = sb_share_of(own->n, 1, (worker + 1) % workers, workers);
    for (size_t column = share.begin; column < share.end; column++) {
        if (column_is_right(own, column))
            own->tallies[worker].right++;
        else
            own->tallies[worker].wrong_end = column + 1;
    }
}

void sb_cpu_gemm_locate(const void *job, size_t worker, size_t workers)
{
    const struct sb_gemm_job *own = job;
    sb_gemm_locate(own, worker, workers, &own->tallies[worker]);
}

void sb_cpu_gemm_compare(const void *job, size_t worker, size_t workers)
{
    const struct sb_gemm_job *own = job;
    struct sb_share share = share_of(own, SB_GEMM_OUTPUT, worker, workers);
    struct sb_kernel_tally *tally = &own->tallies[worker];
    uint64_t *output = words_of(own, SB_GEMM_OUTPUT), *reference = words_of(own, SB_GEMM_REFERENCE);
    size_t bytes = (share.end - share.begin) * sizeof *output;
    if (memcmp(output + share.begin, reference + share.begin, bytes) != 0) {
        for (size_t i = share.begin; i < share.end; i++)
            sb_kernel_tally_compare(tally, i, reference[i], output[i]);
        tally->wrong_end = share.end;
    }
    tally->compared += share.end - share.begin;
    memset(output + share.begin, SB_GEMM_POISON_BYTE, bytes);
}
