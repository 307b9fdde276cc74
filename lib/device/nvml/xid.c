#include "device/nvml/xid.h"

/* After the actions in NVIDIA's Xid catalogue, and the Xids that its device plugin leaves to the
 * application. */
static const struct kind {
    unsigned first, last;
    enum sb_xid_blame blame;
    const char *meaning;
} kinds[] = {
    {8, 8, SB_XID_UNCLEAR, "stopped processing"},
    {11, 11, SB_XID_PROGRAM, "a bad command stream"},
    {13, 13, SB_XID_PROGRAM, "an exception in a kernel"},
    {25, 25, SB_XID_PROGRAM, "a bad command stream"},
    {31, 31, SB_XID_PROGRAM, "an illegal address"},
    {32, 32, SB_XID_UNCLEAR, "a corrupt command stream"},
    {37, 38, SB_XID_UNCLEAR, "a firmware error"},
    {39, 41, SB_XID_UNCLEAR, "a copy engine's exception"},
    {43, 43, SB_XID_PROGRAM, "a program was stopped by its own fault"},
    {44, 44, SB_XID_UNCLEAR, "a fault while switching contexts"},
    {45, 45, SB_XID_NOTICE, "cleaned up after a program that was ended"},
    {48, 48, SB_XID_DEVICE, "an uncorrected ECC error"},
    {54, 54, SB_XID_DEVICE, "a power cable is not connected"},
    {60, 60, SB_XID_UNCLEAR, "a video engine's exception"},
    {62, 62, SB_XID_DEVICE, "its controller halted"},
    {63, 63, SB_XID_NOTICE, "a row of memory was marked for remapping"},
    {64, 64, SB_XID_DEVICE, "a row of memory could not be remapped"},
    {66, 67, SB_XID_UNCLEAR, "an illegal access by the driver"},
    {68, 68, SB_XID_PROGRAM, "a video decoder's exception"},
    {69, 69, SB_XID_PROGRAM, "a bad graphics command"},
    {70, 72, SB_XID_UNCLEAR, "a copy engine's error"},
    {74, 74, SB_XID_DEVICE, "an NVLink error"},
    {75, 77, SB_XID_UNCLEAR, "a copy engine's error"},
    {79, 79, SB_XID_DEVICE, "fell off the bus"},
    {80, 80, SB_XID_UNCLEAR, "corrupt data reached the GPU"},
    {82, 89, SB_XID_UNCLEAR, "a video or copy engine's error"},
    {92, 92, SB_XID_UNCLEAR, "many corrected ECC errors"},
    {93, 93, SB_XID_UNCLEAR, "the InfoROM is worn"},
    {94, 94, SB_XID_DEVICE, "a contained memory error"},
    {95, 95, SB_XID_DEVICE, "an uncontained memory error"},
    {96, 105, SB_XID_UNCLEAR, "a video engine's error"},
    {106, 107, SB_XID_NOTICE, "a test message"},
    {109, 109, SB_XID_UNCLEAR, "switching contexts timed out"},
    {119, 120, SB_XID_DEVICE, "its firmware failed"},
    {121, 121, SB_XID_NOTICE, "a corrected error on the link to the CPU"},
    {126, 135, SB_XID_UNCLEAR, "a copy engine's error"},
    {137, 137, SB_XID_PROGRAM, "an illegal access over NVLink"},
    {139, 139, SB_XID_UNCLEAR, "a video engine's error"},
    {140, 140, SB_XID_DEVICE, "an ECC error that the driver could not handle"},
    {141, 141, SB_XID_UNCLEAR, "an error in CUDA's fast path"},
    /* Only their text in the kernel's log tells whether these are fatal. */
    {144, 150, SB_XID_UNCLEAR, "an NVLink error"},
    {154, 154, SB_XID_NOTICE, "the action needed to recover has changed"},
    {160, 161, SB_XID_UNCLEAR, "a memory channel is being retired"},
    {162, 164, SB_XID_NOTICE, "power smoothing has changed"},
};

static const struct kind *kind_of(unsigned number)
{
    static const struct kind other = {.blame = SB_XID_DEVICE};
    for (size_t i = 0; i < SB_COUNT(kinds); i++)
        if (number >= kinds[i].first && number <= kinds[i].last)
            return &kinds[i];
    return &other;
}

enum sb_xid_blame sb_xid_blame(unsigned number)
{
    return kind_of(number)->blame;
}

void sb_xids_add(struct sb_xids *xids, struct sb_xid xid)
{
    struct sb_xid *same = NULL, *mildest = xids->items;
    for (struct sb_xid *item = xids->items; item != xids->items + xids->count; item++) {
        same = item->number == xid.number ? item : same;
        mildest = item->blame < mildest->blame ? item : mildest;
    }
    struct sb_xid *rival = same ? same : mildest;
    if (!same && xids->count < SB_MOST_XIDS)
        xids->items[xids->count++] = xid;
    else if (xid.blame > rival->blame)
        *rival = xid;
}

size_t sb_xids_describe(const struct sb_xids *xids, enum sb_xid_blame blame, struct sb_text *text)
{
    size_t count = 0;
    for (const struct sb_xid *xid = xids->items; xid != xids->items + xids->count; xid++) {
        if (xid->blame != blame)
            continue;
        sb_text_printf(text, "%sXid %u", count++ ? ", " : "", xid->number);
        if (kind_of(xid->number)->meaning)
            sb_text_printf(text, " (%s)", kind_of(xid->number)->meaning);
    }
    return count;
}
