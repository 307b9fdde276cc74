#include "kernels/cpu/attention.h"

#include <math.h>
#include <string.h>

static const struct sb_attention_isa *best_isa(void)
{
    const struct sb_attention_isa *isa = sb_attention_isas;
    while (!isa->is_usable())
        isa++;
    return isa;
}

static float *line_of(const struct simrt_tensor *tensor, size_t line)
{
    return (float *)tensor->data + line * tensor->strides[0];
}

static bool scores(const struct simrt_tensor *tensors, unsigned count)
{
    (void)count;
    best_isa()->scores(tensors[0].data, tensors[1].data, tensors[1].shape[0],
                       *(const float *)tensors[2].data, tensors[3].data);
    return true;
}

static bool softmax(const struct simrt_tensor *tensors, unsigned count)
{
    const struct sb_attention_isa *isa = best_isa();
    struct sb_softmax *page = tensors[1].data;
    (void)count;
    for (size_t head = 0; head < SB_HEADS; head++)
        page[head] = isa->softmax(line_of(&tensors[0], head), tensors[0].shape[1]);
    return true;
}

static bool values(const struct simrt_tensor *tensors, unsigned count)
{
    (void)count;
    best_isa()->values(tensors[0].data, tensors[1].data, tensors[1].shape[0], tensors[2].data);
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
    const struct sb_attention_isa *isa = best_isa();
    const struct sb_softmax *page = tensors[0].data;
    struct sb_softmax *whole = tensors[2].data;
    (void)count;
    for (size_t head = 0; head < SB_HEADS; head++) {
        float peak = fmaxf(whole[head].peak, page[head].peak);
        float kept = expf(whole[head].peak - peak), weight = expf(page[head].peak - peak);
        isa->blend(line_of(&tensors[3], head), kept, line_of(&tensors[1], head), weight);
        whole[head] = (struct sb_softmax){peak, whole[head].mass * kept + page[head].mass * weight};
    }
    return true;
}

static void divide(float *restrict quotients, const float *restrict sums, float mass)
{
    for (size_t i = 0; i < SB_HEAD_SIZE; i++)
        quotients[i] = sums[i] / mass;
}

static bool finish(const struct simrt_tensor *tensors, unsigned count)
{
    const struct sb_softmax *whole = tensors[0].data;
    (void)count;
    for (size_t head = 0; head < SB_HEADS; head++)
        divide(line_of(&tensors[2], head), line_of(&tensors[1], head), whole[head].mass);
    return true;
}

simrt_kernel *const sb_cpu_attention_kernels[] = {scores, softmax, values, begin, update, finish};
