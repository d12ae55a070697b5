/* The entries of a tar or a zip, one after another, from a file or a pipe. */
#pragma once

#include <locale.h>

#include "base/array.h"
#include "store/decoder.h"

enum entry_type { TYPE_FILE, TYPE_FOLDER, TYPE_SYMLINK, TYPE_HARD_LINK, TYPE_SPECIAL };

/* Its texts are valid until the next entry. */
struct walked_entry {
    const char *path;           /* as the archive has it; NULL after the last entry */
    const char *link, *symlink; /* what a hard link, or a symbolic one, leads to */
    enum entry_type type;
    uint64_t size; /* as declared; 0 if that is not known */
    bool is_in_place;
    uint64_t offset; /* in the file, if its bytes lie there as they are */
};

struct walk {
    struct archive *archive;
    struct archive_entry *header; /* libarchive does not check that it has one of its own */
    struct decoder *decoder;      /* NULL if libarchive reads the file, and seeks in it */
    locale_t locale;
    int file;
    uint64_t file_size; /* 0 for a pipe */
    uint64_t limit;     /* on what the entries expand to; 0 for the default */
    uint64_t expanded;
    uint64_t fed, data_end; /* how much was decoded, and how far its last byte that is not 0 lies */
    bool is_in_entry;
    bool is_pack;    /* as far as its tar headers say */
    bool is_stopped; /* nothing more can be read; after any other failure the next entry can */
    ARRAY(char) path;
    struct error fault; /* the decoder's, if `has_fault` */
    bool has_fault;
};

/* From the first 512 bytes, or as many as there are. */
bool has_archive_magic(const uint8_t *bytes, size_t size);

/* The most that an archive of this size expands to, unless the user allows more. */
uint64_t expansion_limit(uint64_t archive_size);
bool fail_expansion(uint64_t limit, struct error *error);

/* The file stays the caller's. The walk must not move, and must be closed also after a failure. */
bool walk_open(struct walk *walk, int file, uint64_t limit, struct error *error);

/* At the end it reads on to the last checksum. */
bool walk_next(struct walk *walk, struct walked_entry *entry, struct error *error);

/* `*got` is 0 at the end of the entry. */
bool walk_read(struct walk *walk, void *buffer, size_t size, size_t *got, struct error *error);

/* After a failure that stopped the walk: adds where, and that the rest is unknown. */
void walk_explain_stop(const struct walk *walk, struct error *error);

/* At the end: whether it is a pack with something, but no usable index, after its files. */
bool walk_found_stray_index(const struct walk *walk);

void walk_close(struct walk *walk);
