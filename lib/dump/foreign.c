#include "dump/foreign.h"

#include "base/text.h"
#include "checkpoint/table.h"

#define KERAS_REMEDY \
    "which is not read; load it in Keras, and save it with tf.train.Checkpoint or numpy.savez"

static const char *advice_on(struct member_reader *reader, uint32_t member) {
    const char *name = reader->store->members.items[member].name;
    struct error ignored;
    if (ends_with(name, ".h5") || ends_with(name, ".hdf5"))
        return "a Keras HDF5 file, " KERAS_REMEDY;
    if (ends_with(name, ".keras"))
        return "a Keras .keras archive, " KERAS_REMEDY;
    if (ends_with(name, ".tar.zst") && !reader->store->named_file)
        return "an archive; name the file itself to read it";
    if (strstr(name, "tfevents"))
        return "a TensorBoard event file; name the file itself to read its scalars";
    /* In a folder, only a likely name is worth opening. */
    if ((reader->store->named_file || strstr(name, "ckpt") || strstr(name, "model")) &&
        member_open(reader, member, &ignored) && sorted_table_has_magic(reader))
        return "a checkpoint in the old single-file (V1) format, which is not read; restore it in "
               "TensorFlow, and save it again with a default tf.compat.v1.train.Saver";
    return NULL;
}

const char *foreign_advice(struct member_reader *reader, const char **name) {
    const struct store *store = reader->store;
    const char *first = NULL;
    *name = NULL;
    for (uint32_t member = 0; member < store->members.count; member++) {
        const char *own = store->members.items[member].name;
        if (store->named_file ? !text_is(own, store->named_file) : store_is_litter(store, member))
            continue;
        const char *advice = !*name || strcmp(own, *name) < 0 ? advice_on(reader, member) : NULL;
        if (advice) {
            first = advice;
            *name = own;
        }
    }
    return first;
}
