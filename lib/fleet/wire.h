/* What the controller and a host say to each other, over any stream of bytes.
 *
 * A frame is the line "sb1 KIND NUMBER SIZE", SIZE bytes, and a newline, which makes srun pass it
 * on. Lines between frames, such as a banner, are skipped. */
#ifndef SB_FLEET_WIRE_H
#define SB_FLEET_WIRE_H

#include <stdint.h>

#include "base/text.h"

#define SB_WIRE_MARK "sb1"

enum sb_frame_kind {
    /* From the host's shell. */
    SB_FRAME_SHELL, /* it has started; Slurm's JOB.STEP, if there is one */
    SB_FRAME_WANT,  /* send file NUMBER of the program, without a frame */
    SB_FRAME_HELLO, /* what `simbench --version` prints */
    /* From its agent. */
    SB_FRAME_ALIVE, /* NUMBER is 1 once a worker runs the cases */
    SB_FRAME_OPEN, /* a transfer starts: the case with the ordinal NUMBER, or 0 for the inventory */
    SB_FRAME_FOLDER, /* a path in it */
    SB_FRAME_FILE,   /* a path in it; NUMBER is 1 for an executable */
    SB_FRAME_DATA,   /* more of that file */
    SB_FRAME_CLOSE,  /* the transfer's fingerprint */
    SB_FRAME_DONE,   /* NUMBER is an enum sb_ending; why */
    /* From the controller. */
    SB_FRAME_SNAPSHOT,
    SB_FRAME_JOB,
    SB_FRAME_KEPT, /* the last transfer is verified and on the disk */
    SB_FRAME_STOP,
    SB_FRAME_REMOVE, /* the scratch folder */
    /* From either. */
    SB_FRAME_MEET, /* see campaign/rendezvous.h */
    SB_FRAME_KIND_COUNT,
};

enum sb_ending {
    SB_ENDING_ORDERLY, /* it ran its cases, or was stopped */
    SB_ENDING_REFUSED, /* the host has changed since its inventory */
    SB_ENDING_BROKEN,  /* by simbench's own trouble there */
    SB_ENDING_SILENT,  /* the worker is gone, and left no word */
};

struct sb_frame {
    enum sb_frame_kind kind;
    uint64_t number;
    const char *bytes; /* followed by NUL */
    size_t size;
};

/* The first line alone; the caller sends the rest. */
void sb_wire_add_header(struct sb_text *out, enum sb_frame_kind kind, uint64_t number, size_t size);
void sb_wire_add(struct sb_text *out, enum sb_frame_kind kind, uint64_t number, const char *bytes,
                 size_t size);

/* Set `limit_bytes`, the largest SIZE, and leave the rest zero. */
struct sb_wire_reader {
    size_t limit_bytes;
    struct sb_text waiting;
    size_t taken;
    struct sb_excerpt noise; /* the last line that was skipped */
};

enum sb_wire_result {
    SB_WIRE_FRAME,
    SB_WIRE_EMPTY,
    SB_WIRE_GARBLED,
};

/* Ends the life of the frames that were taken. */
void sb_wire_feed(struct sb_wire_reader *reader, const char *bytes, size_t length);
enum sb_wire_result sb_wire_take(struct sb_wire_reader *reader, struct sb_frame *frame);

/* Keeps the limit. */
void sb_wire_release(struct sb_wire_reader *reader);

#endif
