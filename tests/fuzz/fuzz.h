/* The fuzz targets, and what they share. README.md describes the inputs. */
#pragma once

#include <stdlib.h>

#include "base/wire.h"
#include "graph/encoder.h"

struct bytes {
    const uint8_t *data;
    size_t size;
};

struct fuzz_target {
    const char *name;
    void (*run)(struct bytes input);
    void (*seed)(void); /* calls add_seed, in the repository's root */
};

extern const struct fuzz_target wire_target, v1_target, v2_target, npy_target, checkpoint_target,
    pack_target, graph_target, trace_target, expr_target, map_target, rows_target, grpc_target,
    run_target;

/* They end with NULL. */
extern const struct fuzz_target *const fuzz_targets[];

/* Readies the process for the target, with stdout on /dev/null. Exits if there is no such target.
 */
const struct fuzz_target *fuzz_start(const char *name);

void fuzz_run(const struct fuzz_target *target, struct bytes input);

/* Frees `input_arena` and removes the scratch folder, as fuzz_run does. */
void fuzz_release(void);

/* For every call that takes an error. */
extern struct error last_error;

extern const struct selection everything;

/* What must hold whatever the input is. Anything else is a find. */
#define EXPECT(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, #condition))
_Noreturn void fail_at(const char *file, int line, const char *code);

/* For a call that may refuse the input: it must give a cause, and not for want of memory. */
bool accepts(bool ok);

/* These last until fuzz_release. */
extern struct arena input_arena;
char *text_of(struct bytes bytes);
char *format_text(const char *format, ...) PRINTF_LIKE(1, 2);
const char *scratch_folder(void);

/* Whether the commands' code takes stdout for a terminal, or is to print JSON. */
enum { STYLE_COUNT = 3 };
void choose_style(uint64_t style);

static inline struct bytes bytes_of_text(const char *text) {
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

/* Takes the encoder's bytes into `input_arena`, and leaves it empty. */
struct bytes take_bytes(struct encoder *encoder);

struct bytes read_file(const char *path);

/* Makes the folders on the way. False if the path cannot be a file's. */
bool write_file(const char *path, struct bytes bytes);
