/* The kernels of the tests of task graphs, written once for a CPU worker and for a GPU's block.
 * Each task's first view is a struct recipe on the host. */
#ifndef SB_TESTS_GRAPH_KERNELS_H
#define SB_TESTS_GRAPH_KERNELS_H

#include "kernels/common.h"
#include "runtime/cuda/gate.h"
#include "runtime/simrt.h"

enum {
    MIX,   /* writes each output from the salt and from every byte of every input */
    CHECK, /* fails unless the first byte of its second view is zero */
    AWAIT, /* for the gate to open, for up to 30 s */
    OPEN,  /* the gate */
    KERNELS,
    /* Only in a flow that has calls. */
    MIX_CALL = KERNELS, /* MIX, by an ordinary launch */
    FAILING_CALL,
    KERNELS_WITH_CALLS,
};

struct recipe {
    uint64_t salt;
    struct sb_gate *gate;
    uint8_t access[SIMRT_MAX_VIEWS], element_bytes[SIMRT_MAX_VIEWS];
};

SB_ANYWHERE const struct recipe *recipe_of(const struct simrt_tensor *tensors)
{
    return (const struct recipe *)tensors[0].data;
}

SB_ANYWHERE size_t count_bytes(const struct simrt_tensor *tensor, size_t element_bytes)
{
    for (int i = 0; i < SIMRT_MAX_RANK; i++)
        element_bytes *= tensor->shape[i];
    return element_bytes;
}

SB_ANYWHERE unsigned char *byte_at(const struct simrt_tensor *tensor, size_t element_bytes,
                                   size_t index)
{
    size_t offset = index % element_bytes;
    index /= element_bytes;
    for (int i = SIMRT_MAX_RANK; i-- > 0; index /= tensor->shape[i])
        offset += index % tensor->shape[i] * tensor->strides[i] * element_bytes;
    return (unsigned char *)tensor->data + offset;
}

/* One lane's part of the sum over the inputs. */
SB_ANYWHERE uint64_t mix_read(const struct simrt_tensor *tensors, unsigned count, size_t lane,
                              size_t lanes)
{
    const struct recipe *recipe = recipe_of(tensors);
    uint64_t sum = lane ? 0 : recipe->salt;
    for (unsigned view = 1; view < count; view++) {
        size_t size = recipe->element_bytes[view], bytes = count_bytes(&tensors[view], size);
        for (size_t i = lane; recipe->access[view] != SIMRT_OUT && i < bytes; i += lanes)
            sum += sb_random_at(view << 8 | *byte_at(&tensors[view], size, i), i);
    }
    return sum;
}

SB_ANYWHERE void mix_write(const struct simrt_tensor *tensors, unsigned view, uint64_t sum,
                           size_t lane, size_t lanes)
{
    const struct recipe *recipe = recipe_of(tensors);
    size_t size = recipe->element_bytes[view], bytes = count_bytes(&tensors[view], size);
    for (size_t i = lane; recipe->access[view] != SIMRT_IN && i < bytes; i += lanes)
        *byte_at(&tensors[view], size, i) = (unsigned char)sb_random_at(sum + view, i);
}

SB_C_LINKAGE int graph_test_kernels(const void *plan, void *stream);
SB_C_LINKAGE bool graph_test_mix_call(const struct simrt_tensor *tensors, unsigned count,
                                      void *stream);

#endif
