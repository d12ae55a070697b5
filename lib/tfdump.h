/*
 * libtfdump reads TensorFlow debugger dumps as one stream of tensor records. See libtfdump(3).
 *
 *     tfdump *dump = tfdump_new();
 *     tfdump_select(dump, "nan > 0");
 *     tfdump_open(dump, "/tmp/dump");
 *     for (tfdump_status status; (status = tfdump_next(dump)) != TFDUMP_END;) ...
 *     tfdump_free(dump);
 *
 * The library never prints or exits. One thread uses a handle at a time; handles share nothing.
 */
#ifndef TFDUMP_H
#define TFDUMP_H

#include <stddef.h>
#include <stdint.h>

#define TFDUMP_VERSION "0.1.0"

#ifdef __GNUC__
#define TFDUMP_API __attribute__((visibility("default")))
#else
#define TFDUMP_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tfdump tfdump;

/* The numbers never change. For those from TFDUMP_TORN on, tfdump_message says more. */
typedef enum tfdump_status {
    TFDUMP_OK = 0,
    TFDUMP_END = 1,     /* there are no more records */
    TFDUMP_UNKNOWN = 2, /* the dump does not tell */
    TFDUMP_TORN = 3,    /* a killed or running job left a torn tail; reading can go on */
    TFDUMP_DAMAGED = 4, /* a record or file is lost; reading can go on */
    TFDUMP_FAILED = 5   /* the call did nothing */
} tfdump_status;

/* The version of the library that is running. */
TFDUMP_API const char *tfdump_version(void);

/* NULL if there is no memory. */
TFDUMP_API tfdump *tfdump_new(void);
TFDUMP_API void tfdump_free(tfdump *dump);

/* What last went wrong, with the file and the cause. Valid until the next call on the handle. */
TFDUMP_API const char *tfdump_message(const tfdump *dump);

/* Settings, made before tfdump_open. The default of 0 threads is one for each usable core. */
TFDUMP_API tfdump_status tfdump_set_threads(tfdump *dump, unsigned threads);
/* Yields only records for which this EXPR is true, and that of every earlier call. */
TFDUMP_API tfdump_status tfdump_select(tfdump *dump, const char *expr);
/* Has the threads compute a field ahead. All but "change" and "nth" can also be had without. */
TFDUMP_API tfdump_status tfdump_prefetch(tfdump *dump, const char *field);

/* A handle opens one dump. */
TFDUMP_API tfdump_status tfdump_open(tfdump *dump, const char *path);

/*
 * Moves to the next record in order of time. After TFDUMP_FAILED, the next call gives TFDUMP_END.
 * In place of the first TFDUMP_END it gives TFDUMP_UNKNOWN if nothing was selected and the dump
 * lacks what the selection asks about.
 */
TFDUMP_API tfdump_status tfdump_next(tfdump *dump);

/* The current record's fields, by the names in tfdump-json(5). A bool is an integer. */
TFDUMP_API tfdump_status tfdump_integer(tfdump *dump, const char *field, int64_t *value);
TFDUMP_API tfdump_status tfdump_real(tfdump *dump, const char *field, double *value);
/* The text is valid until the next call on the handle. */
TFDUMP_API tfdump_status tfdump_text(tfdump *dump, const char *field, const char **value);
/* An extent of -1 is not known. `dims` is valid until the handle is freed. */
TFDUMP_API tfdump_status tfdump_shape(tfdump *dump, const int64_t **dims, size_t *rank);

/*
 * Copies `count` elements of a numeric record, from number `first` in row-major order, as
 * little-endian bytes. `size` is the room in `buffer`. TFDUMP_UNKNOWN if it has no values.
 */
TFDUMP_API tfdump_status tfdump_read(tfdump *dump, uint64_t first, size_t count, void *buffer,
                                     size_t size);

/*
 * Running a model. See tfdump-model(3). A name is a key of the signature, NODE:SLOT or NODE.
 *
 *     tfdump_model *model = tfdump_model_new(0);
 *     tfdump_model_load(model, "saved_model", NULL, NULL);
 *     tfdump_model_feed(model, "x", "float32", dims, 2, values, sizeof values);
 *     tfdump_model_step(model, NULL, NULL);
 *     tfdump_model_result(model, "y", &y);
 */
typedef struct tfdump_model tfdump_model;
typedef struct tfdump_tensor tfdump_tensor;

/* The value lasts for the call. Any result but 0 ends the step. */
typedef int tfdump_observer(void *context, const char *node, size_t slot,
                            const tfdump_tensor *value);

/* As for a dump's handle. */
TFDUMP_API tfdump_model *tfdump_model_new(unsigned threads);
TFDUMP_API void tfdump_model_free(tfdump_model *model);
TFDUMP_API const char *tfdump_model_message(const tfdump_model *model);

/* A handle loads one model. The checkpoint's prefix and the signature's key may be NULL. */
TFDUMP_API tfdump_status tfdump_model_load(tfdump_model *model, const char *path,
                                           const char *checkpoint, const char *signature);

/* These copy the value, which lasts until the name is fed again. `sizes` may be NULL. */
TFDUMP_API tfdump_status tfdump_model_feed(tfdump_model *model, const char *name, const char *dtype,
                                           const int64_t *dims, size_t rank, const void *data,
                                           size_t size);
TFDUMP_API tfdump_status tfdump_model_feed_strings(tfdump_model *model, const char *name,
                                                   const int64_t *dims, size_t rank,
                                                   const char *const *strings, const size_t *sizes);

/* Each step runs the fetches and targets, or else the signature. An init runs once before it. */
TFDUMP_API tfdump_status tfdump_model_add_fetch(tfdump_model *model, const char *name);
TFDUMP_API tfdump_status tfdump_model_add_target(tfdump_model *model, const char *node);
TFDUMP_API tfdump_status tfdump_model_add_init(tfdump_model *model, const char *node);

/* The observer may be NULL. */
TFDUMP_API tfdump_status tfdump_model_step(tfdump_model *model, tfdump_observer *observer,
                                           void *context);

/* A fetch of the last step. It lasts until the model is fed, added to, stepped or freed. */
TFDUMP_API tfdump_status tfdump_model_result(tfdump_model *model, const char *name,
                                             const tfdump_tensor **value);

TFDUMP_API const char *tfdump_tensor_dtype(const tfdump_tensor *tensor);
/* Returns the rank. */
TFDUMP_API size_t tfdump_tensor_shape(const tfdump_tensor *tensor, const int64_t **dims);
/* The bytes of all its numbers, or of one of its strings. NULL if it has none. */
TFDUMP_API const void *tfdump_tensor_data(const tfdump_tensor *tensor, size_t *size);
TFDUMP_API const char *tfdump_tensor_string(const tfdump_tensor *tensor, uint64_t index,
                                            size_t *size);

#ifdef __cplusplus
}
#endif

#endif
