/* The arithmetic of attention against doubles, with each instruction set that this CPU has. */
#include <math.h>

#include "kernels/cpu/attention.h"
#include "tests/support/suite.h"

enum {
    LINE = SB_HEAD_SIZE,
};

static float queries[SB_HEADS][LINE], page[SB_PAGE_TOKENS][LINE], scores[SB_HEADS][LINE],
    sums[SB_HEADS][LINE];

/* What lies past the tokens is NaN, so it spoils whatever reads it. */
static void draw(size_t tokens)
{
    for (size_t line = 0; line < SB_PAGE_TOKENS; line++) {
        for (size_t i = 0; i < LINE; i++) {
            float number = (float)(sb_random_at(tokens, line * LINE + i) >> 40) * 0x1p-23F - 1;
            page[line][i] = line < tokens ? number : NAN;
            queries[line % SB_HEADS][i] = 8 * number;
            scores[line % SB_HEADS][i] = sums[line % SB_HEADS][i] = NAN;
        }
    }
}

/* The worse of the two, and NaN once either was. */
static double worst_of(double worst, double actual, double expected)
{
    return isnan(worst) || fabs(actual - expected) <= worst ? worst : fabs(actual - expected);
}

static double score_error(size_t tokens, double scale)
{
    double worst = 0;
    for (size_t head = 0; head < SB_HEADS; head++) {
        for (size_t token = 0; token < tokens; token++) {
            double score = 0;
            for (size_t i = 0; i < LINE; i++)
                score += (double)queries[head][i] * page[token][i];
            worst = worst_of(worst, scores[head][token], score * scale);
        }
    }
    return worst;
}

static double softmax_error(const struct sb_attention_isa *isa, float *line, size_t tokens)
{
    double before[LINE], peak = -INFINITY, mass = 0, worst = 0;
    for (size_t token = 0; token < tokens; token++)
        peak = fmax(peak, before[token] = line[token]);
    struct sb_softmax found = isa->softmax(line, tokens);
    for (size_t token = 0; token < tokens; token++) {
        mass += exp(before[token] - peak);
        worst = worst_of(worst, line[token], exp(before[token] - peak));
    }
    ck_assert(found.peak == peak && (tokens == LINE || isnan(line[tokens])));
    return worst_of(worst, found.mass / mass, 1);
}

static double sum_error(size_t tokens, double factor)
{
    double worst = 0;
    for (size_t head = 0; head < SB_HEADS; head++) {
        for (size_t i = 0; i < LINE; i++) {
            double sum = 0;
            for (size_t token = 0; token < tokens; token++)
                sum += (double)scores[head][token] * page[token][i];
            worst = worst_of(worst, sums[head][i], sum * factor);
        }
    }
    return worst;
}

static void check_page(const struct sb_attention_isa *isa, size_t tokens, float scale)
{
    draw(tokens);
    isa->scores(*queries, *page, tokens, scale, *scores);
    ck_assert_double_le(score_error(tokens, scale), 5e-4 * scale);
    for (size_t head = 0; head < SB_HEADS; head++)
        ck_assert_double_le(softmax_error(isa, scores[head], tokens), 1e-6);
    isa->values(*scores, *page, tokens, *sums);
    ck_assert_double_le(sum_error(tokens, 1), 1e-5);
    for (size_t head = 0; head < SB_HEADS; head++)
        isa->blend(sums[head], 0.25F, sums[head], 0.5F);
    ck_assert_double_le(sum_error(tokens, 0.75), 1e-5);
}

/* With the larger scale, most weights are too small for a float. */
START_TEST(each_step_is_right_for_whole_and_partial_pages)
{
    static const size_t counts[] = {1, 3, 15, 16, 17, 70, 127, 128};
    for (const struct sb_attention_isa *isa = sb_attention_isas; isa->name; isa++)
        for (size_t i = 0; isa->is_usable() && i < sizeof counts / sizeof *counts; i++)
            check_page(isa, counts[i], _i ? 4 : 0.0625F);
}
END_TEST

START_TEST(a_score_that_is_nan_spoils_the_mass)
{
    for (const struct sb_attention_isa *isa = sb_attention_isas; isa->name; isa++) {
        for (size_t token = 0; isa->is_usable() && token < LINE; token++) {
            float line[LINE] = {0};
            line[token] = NAN;
            ck_assert(isnan(isa->softmax(line, LINE).mass));
        }
    }
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, each_step_is_right_for_whole_and_partial_pages, 0, 2);
    tcase_add_test(tests, a_score_that_is_nan_spoils_the_mass);
}
