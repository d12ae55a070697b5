/* What tfdump-record notes beside a file set: true steps and layers. See tfdump-notes(5). */
#pragma once

#include "dump/dump.h"

#define V2_NOTES_SUFFIX "notes"

/* From its time on, until the next of its list. */
struct v2_note {
    int64_t time_us;
    struct step_note step;
    const char *layer; /* may be NULL */
};

struct v2_timeline {
    ARRAY(struct v2_note) list;
};

/* Zeroed, it notes nothing. */
struct v2_notes {
    struct v2_timeline steps, eager_layers;
    struct map layers_by_node;
    /* How far the file has been read. */
    uint64_t offset;
    int64_t line, bad_lines;
    bool ended;
};

struct v2_run;

/*
 * Reads what is new in the notes of a run whose program is loaded. Damage is added to the dump's
 * problems. While the dump may grow, half a line is left for the next call.
 */
bool v2_read_notes(struct v2_run *run, struct error *error);
void v2_release_notes(struct v2_notes *notes);

/* Some step must be noted. */
int64_t v2_noted_step(const struct v2_notes *notes, int64_t time_us);

/* For a source's `annotate`. */
void v2_annotate(const struct source *source, const struct record *record,
                 struct annotation *annotation);
