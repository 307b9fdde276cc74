/* Xids, the NVIDIA driver's numbered reports of errors, and whose fault each is. */
#ifndef SB_DEVICE_NVML_XID_H
#define SB_DEVICE_NVML_XID_H

#include "base/text.h"

/* From the mildest up. */
enum sb_xid_blame {
    SB_XID_NOTICE,  /* nothing is wrong, or it only follows from another */
    SB_XID_PROGRAM, /* such as a kernel that wrote out of bounds */
    SB_XID_UNCLEAR, /* the GPU works on, but may be the cause if it comes again */
    SB_XID_DEVICE,
};

enum {
    SB_MOST_XIDS = 16,
};

/* Distinct ones, in the order of their coming. Zero is none. When it is full, a graver one takes
 * the place of the mildest. */
struct sb_xids {
    struct sb_xid {
        unsigned number;
        enum sb_xid_blame blame;
    } items[SB_MOST_XIDS];
    size_t count;
};

/* One that is not known is the device's. */
enum sb_xid_blame sb_xid_blame(unsigned number);

void sb_xids_add(struct sb_xids *xids, struct sb_xid xid);

/* Adds those of that blame, as "Xid 79 (fell off the bus), Xid 48 (...)". Returns how many. */
size_t sb_xids_describe(const struct sb_xids *xids, enum sb_xid_blame blame, struct sb_text *text);

#endif
