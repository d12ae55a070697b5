#include "graph/model_file.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "graph/text_format.h"
#include "store/reader.h"

/* A binary graph has a control character among its first tags and lengths. */
enum { SNIFFED_SIZE = 1024 };

static const char *const names[] = {"saved_model.pb", "saved_model.pbtxt", NULL};

static bool find_saved_model(const char *folder, char path[PATH_MAX]) {
    const char *slash = *folder && folder[strlen(folder) - 1] != '/' ? "/" : "";
    for (size_t i = 0; *folder && names[i]; i++) {
        if (snprintf(path, PATH_MAX, "%s%s%s", folder, slash, names[i]) < PATH_MAX &&
            access(path, F_OK) == 0)
            return true;
    }
    return false;
}

bool is_saved_model_folder(const char *path) {
    char file[PATH_MAX];
    return find_saved_model(path, file);
}

static bool is_text(const uint8_t *start, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if (start[i] < ' ' && !isspace(start[i]))
            return false;
    }
    return size > 0;
}

static bool is_utf16(const uint8_t *start, size_t size) {
    return size >= 2 && (load_u16(start) == 0xfeff || load_u16(start) == 0xfffe);
}

static const ProtobufCMessageDescriptor *type_of_text(const char *text, size_t size,
                                                      enum model_format *format) {
    static const ProtobufCMessageDescriptor *const types[] = {
        [MODEL_GRAPH_DEF] = &pb__graph_def__descriptor,
        [MODEL_META_GRAPH] = &pb__meta_graph__descriptor,
        [MODEL_SAVED_MODEL] = &pb__saved_model__descriptor,
        [MODEL_RUN_METADATA] = &pb__run_metadata__descriptor,
    };
    *format = MODEL_RUN_METADATA;
    while (*format != MODEL_GRAPH_DEF && !text_format_begins(text, size, types[*format]))
        --*format;
    return types[*format];
}

/* A syntax error is put in `syntax`, and the nodes before it are still added. */
static bool add_text(struct model *model, struct wire file, struct error *syntax) {
    char *text = malloc(file.end);
    struct encoder binary = {.error = syntax};
    enum model_format format = MODEL_GRAPH_DEF;
    bool ok = text ? window_copy(file.window, (struct span){0, file.end}, text, file.error)
                   : out_of_memory(file.error);
    const bool parsed =
        ok && text_format_encode(text, file.end, type_of_text(text, file.end, &format), &binary);
    free(text);
    struct window window = {.bytes = binary.bytes.items, .size = binary.bytes.count};
    ok = ok &&
         model_add(model, wire_over(&window, (struct span){0, window.size}, file.error), format);
    free(binary.bytes.items);
    return ok && parsed;
}

static bool add_contents(struct model *model, struct wire file, struct error *syntax) {
    const size_t size = MIN(file.end, SNIFFED_SIZE);
    const uint8_t *start = window_at(file.window, 0, size, file.error);
    if (!start)
        return false;
    if (is_utf16(start, size))
        return FAIL(file.error, FAULT_UNREADABLE, "the text is in UTF-16; save it as UTF-8");
    return is_text(start, size) ? add_text(model, file, syntax)
                                : model_add(model, file, model_format_of(file));
}

static size_t count_parts(const struct model *model) {
    return model->builder.nodes_read + model->functions.count;
}

bool model_add_member(struct model *model, const struct store *store, uint32_t member,
                      const char *path, struct error *error) {
    struct member_reader reader = {.store = store};
    struct span whole = {0};
    struct error syntax = {0};
    const size_t before = count_parts(model);
    const bool ok =
        member_open(&reader, member, error) && member_size(&reader, &whole.size, error) &&
        add_contents(model, wire_over(&reader.window, whole, error), &syntax) &&
        (count_parts(model) > before || FAIL(error, FAULT_MALFORMED, "it has no nodes"));
    member_reader_release(&reader);
    /* Telling the format apart passes over a failed read. */
    if (!store_check_reads(store, error)) {
        error_prefix(error, path);
        return false;
    }
    if (ok)
        return true;
    if (*syntax.text)
        return FAIL(error, syntax.fault, "%s:%s%s", path, isdigit((uint8_t)*syntax.text) ? "" : " ",
                    syntax.text);
    if (error->fault == FAULT_MALFORMED && count_parts(model) == before)
        error_prefix(error, "neither a GraphDef, a MetaGraphDef, a SavedModel nor a RunMetadata "
                            "with partition graphs");
    error_prefix(error, path);
    return false;
}

bool model_add_path(struct model *model, const char *path, struct error *error) {
    char file[PATH_MAX];
    struct stat status;
    path = find_saved_model(path, file) ? file : path;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return FAIL(error, FAULT_UNREADABLE,
                    "%s: the folder has no saved_model.pb; name a graph or a .meta file", path);
    struct store *store = store_open_file(path, error);
    const bool ok = store && model_add_member(model, store, 0, path, error);
    store_free(store);
    return ok;
}

bool find_saved_model_member(const struct store *store, uint32_t *member) {
    for (*member = 0; *member < store->members.count; ++*member) {
        const struct member *listed = &store->members.items[*member];
        if (!listed->folder && matches_one_of(listed->name, names))
            return true;
    }
    return false;
}

struct graph *graph_load_files(const char *const *paths, size_t count, struct error *error) {
    struct model model = {.detail = DETAIL_TOP_LEVEL};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = model_add_path(&model, paths[i], error);
    struct graph *graph = ok && model_finish(&model, error) ? model.graph : NULL;
    if (graph)
        model.graph = NULL;
    model_release(&model);
    return graph;
}
