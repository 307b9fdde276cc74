#include <math.h>
#include <string.h>

#include "kernels/attention.h"

enum {
    LANES = 16, /* independent sums, which the compiler may then keep in vectors */
};

#define UNROLLED _Pragma("GCC unroll 16")

static float *line_of(const struct simrt_tensor *tensor, size_t line)
{
    return (float *)tensor->data + line * tensor->strides[0];
}

static float dot(const float *a, const float *b)
{
    float sums[LANES] = {0}, total = 0;
    for (size_t i = 0; i < SB_HEAD_SIZE; i += LANES)
        UNROLLED for (size_t lane = 0; lane < LANES; lane++) sums[lane] +=
            a[i + lane] * b[i + lane];
    UNROLLED for (size_t lane = 0; lane < 4; lane++) total +=
        (sums[lane] + sums[lane + 4]) + (sums[lane + 8] + sums[lane + 12]);
    return total;
}

static bool scores(const struct simrt_tensor *tensors, unsigned count)
{
    const float scale = *(const float *)tensors[2].data;
    (void)count;
    for (size_t token = 0; token < tensors[1].shape[0]; token++)
        for (size_t head = 0; head < SB_HEADS; head++)
            line_of(&tensors[3], head)[token] =
                scale * dot(line_of(&tensors[0], head), line_of(&tensors[1], token));
    return true;
}

static bool softmax(const struct simrt_tensor *tensors, unsigned count)
{
    (void)count;
    for (size_t head = 0; head < SB_HEADS; head++) {
        float *line = line_of(&tensors[0], head);
        struct sb_softmax own = {line[0], 0};
        for (size_t token = 1; token < tensors[0].shape[1]; token++)
            own.peak = line[token] > own.peak ? line[token] : own.peak;
        for (size_t token = 0; token < tensors[0].shape[1]; token++)
            own.mass += line[token] = expf(line[token] - own.peak);
        ((struct sb_softmax *)tensors[1].data)[head] = own;
    }
    return true;
}

static void blend(float *restrict sums, float kept, const float *restrict terms, float weight)
{
    for (size_t i = 0; i < SB_HEAD_SIZE; i++)
        sums[i] = sums[i] * kept + terms[i] * weight;
}

static bool values(const struct simrt_tensor *tensors, unsigned count)
{
    (void)count;
    memset(tensors[2].data, 0, sizeof(float) * SB_HEADS * SB_HEAD_SIZE);
    for (size_t token = 0; token < tensors[1].shape[0]; token++)
        for (size_t head = 0; head < SB_HEADS; head++)
            blend(line_of(&tensors[2], head), 1, line_of(&tensors[1], token),
                  line_of(&tensors[0], head)[token]);
    return true;
}

static bool begin(const struct simrt_tensor *tensors, unsigned count)
{
    (void)count;
    memcpy(tensors[2].data, tensors[0].data, SB_HEADS * sizeof(struct sb_softmax));
    memcpy(tensors[3].data, tensors[1].data, sizeof(float) * SB_HEADS * SB_HEAD_SIZE);
    return true;
}

static bool update(const struct simrt_tensor *tensors, unsigned count)
{
    const struct sb_softmax *page = tensors[0].data;
    struct sb_softmax *whole = tensors[2].data;
    (void)count;
    for (size_t head = 0; head < SB_HEADS; head++) {
        float peak = fmaxf(whole[head].peak, page[head].peak);
        float kept = expf(whole[head].peak - peak), weight = expf(page[head].peak - peak);
        blend(line_of(&tensors[3], head), kept, line_of(&tensors[1], head), weight);
        whole[head] = (struct sb_softmax){peak, whole[head].mass * kept + page[head].mass * weight};
    }
    return true;
}

static bool finish(const struct simrt_tensor *tensors, unsigned count)
{
    const struct sb_softmax *whole = tensors[0].data;
    (void)count;
    for (size_t head = 0; head < SB_HEADS; head++)
        for (size_t i = 0; i < SB_HEAD_SIZE; i++)
            line_of(&tensors[2], head)[i] = line_of(&tensors[1], head)[i] / whole[head].mass;
    return true;
}

simrt_kernel *const sb_cpu_attention_kernels[] = {scores, softmax, values, begin, update, finish};
