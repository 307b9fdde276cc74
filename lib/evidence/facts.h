/* A stored inventory as the named facts that tell one machine, or one GPU, from another. */
#ifndef SB_EVIDENCE_FACTS_H
#define SB_EVIDENCE_FACTS_H

#include "base/json.h"

enum sb_fact_kind {
    SB_FACT_HARDWARE,
    SB_FACT_SETTING,  /* of power and clocks */
    SB_FACT_SOFTWARE, /* and whatever else users change in order to compare */
};

struct sb_fact {
    const char *name; /* for people: "power limit" */
    enum sb_fact_kind kind;
    const char *value; /* for people: "700 W"; NULL if unknown */
    double bytes;      /* of a size of memory, and else NaN */
    /* A node that differs in it may give normal figures until a job needs the link or the power. */
    bool is_grave;
};

/* All machines have the same facts in the same order, and so have all GPUs. */
struct sb_facts {
    struct sb_fact *items;
    size_t count;
};

struct sb_machine_gpu {
    const char *uuid, *name, *pci_bus_id, *serial; /* "" if unknown */
    bool hidden;                                   /* from the cases, by CUDA_VISIBLE_DEVICES */
    double ceiling_gb_per_s;                       /* NaN if unknown */
    bool is_ceiling_derived;
    struct sb_facts facts;
};

struct sb_machine {
    bool known;                               /* there is an inventory */
    const char *description;                  /* one line */
    const char *hostname, *cpu_name, *commit; /* "" if unknown */
    const char *slurm_node;                   /* likewise */
    bool lists_gpus;                          /* or else `gpu_count` says nothing */
    bool clean;                               /* the checkout is known to match `commit` */
    double usable_cpus, ceiling_gb_per_s;     /* NaN if unknown */
    double page_bytes;                        /* likewise */
    struct sb_facts facts;
    struct sb_machine_gpu *gpus;
    size_t gpu_count;
};

/* `inventory` may be NULL, or lack any member. The machine does not point into it. */
struct sb_machine sb_machine_read(const cJSON *inventory, struct sb_arena *arena);

/* A copy that lives in the arena alone. */
struct sb_machine sb_machine_copy(const struct sb_machine *machine, struct sb_arena *arena);

/* Unknown differs from all but unknown. Sizes of memory may vary as they do from boot to boot. */
bool sb_fact_differs(const struct sb_fact *a, const struct sb_fact *b);

/* The value, or "unknown". */
const char *sb_fact_text(const struct sb_fact *fact);

#endif
