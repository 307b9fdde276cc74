#include "workloads/pipeline/flow.h"

uint64_t sb_flow_events(const struct sb_flow *flow)
{
    return flow->ring > flow->ingress ? flow->ring : flow->ingress;
}

bool sb_flow_source(const struct sb_flow *flow, enum sb_stage stage, uint64_t batch,
                    enum sb_stage *source, uint64_t *source_batch)
{
    *source = stage == SB_STAGE_SIMULATE ? SB_STAGE_INFER : SB_STAGE_SIMULATE;
    *source_batch = stage == SB_STAGE_INFER ? batch - flow->ring : batch;
    return stage != SB_STAGE_INFER || batch >= flow->ring;
}

static bool claim_slot(struct sb_flow *flow, uint64_t batch)
{
    uint64_t depth = batch + 1 - flow->done[SB_STAGE_LEARN];
    if (depth > flow->ingress) {
        flow->blocked += flow->last_blocked != batch + 1;
        flow->last_blocked = batch + 1;
        return false;
    }
    if (depth > flow->high_water)
        flow->high_water = depth;
    return true;
}

bool sb_flow_admit(struct sb_flow *flow, enum sb_stage stage)
{
    uint64_t batch = flow->issued[stage];
    if (stage == SB_STAGE_INFER)
        return batch < flow->requested && batch - flow->done[stage] < flow->ring &&
               (!flow->lockstep || batch == flow->done[SB_STAGE_LEARN]);
    if (batch >= (flow->lockstep ? flow->done : flow->issued)[stage - 1])
        return false;
    return stage == SB_STAGE_LEARN ||
           (batch - flow->done[stage] < flow->ring && claim_slot(flow, batch));
}

void sb_flow_note_issued(struct sb_flow *flow, enum sb_stage stage)
{
    flow->issued[stage]++;
    if (stage == SB_STAGE_SIMULATE && !flow->closed)
        flow->requested++;
}

bool sb_flow_is_due(const struct sb_flow *flow, enum sb_stage stage)
{
    uint64_t batch = flow->done[stage], source_batch;
    enum sb_stage source;
    return batch < flow->issued[stage] &&
           (!sb_flow_source(flow, stage, batch, &source, &source_batch) ||
            source_batch < flow->done[source]);
}

bool sb_flow_is_drained(const struct sb_flow *flow)
{
    bool drained = flow->closed;
    for (enum sb_stage stage = 0; stage < SB_STAGES; stage++)
        drained = drained && flow->done[stage] == flow->requested;
    return drained;
}
