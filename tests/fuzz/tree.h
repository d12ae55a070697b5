/*
 * An input that stands for a folder. It holds no checksum and no length but protobuf's own, so a
 * change to it reaches the parsers behind those.
 *
 *     message Tree { repeated File file = 1; uint64 question = 2; uint64 style = 3; }
 *     message File {
 *       string path = 1;
 *       // The file is its other fields, one after another.
 *       repeated bytes raw = 2;
 *       repeated bytes tfrecord = 3;
 *       repeated Table table = 4;
 *       repeated Zip zip = 5;
 *       repeated Pack pack = 6;
 *       repeated uint64 padding = 7;   // of the next tfrecord, in a field that no reader knows
 *     }
 *     message Table { repeated Block block = 1; }
 *     message Block {
 *       repeated Row row = 1; bytes raw = 2; uint64 compression = 3; bytes handle = 4;
 *     }
 *     message Row { bytes key = 1; bytes value = 2; }
 *     message Zip { repeated Entry entry = 1; }
 *     message Entry { string name = 1; bytes contents = 2; bool is_deflated = 3; }
 *     message Pack { repeated bytes tar_frame = 1; repeated bytes excerpt = 2; bytes index = 3; }
 */
#pragma once

#include "message.h"
#include "store/store.h"

enum { TREE_FILE = 1, TREE_QUESTION, TREE_STYLE };
enum { FILE_PATH = 1, FILE_RAW, FILE_TFRECORD, FILE_TABLE, FILE_ZIP, FILE_PACK, FILE_PADDING };
enum { TABLE_BLOCK = 1 };
enum { BLOCK_ROW = 1, BLOCK_RAW, BLOCK_COMPRESSION, BLOCK_HANDLE };
enum { ROW_KEY = 1, ROW_VALUE };
enum { ZIP_ENTRY = 1 };
enum { ZIP_NAME = 1, ZIP_CONTENTS, ZIP_IS_DEFLATED };
enum { PACK_TAR_FRAME = 1, PACK_EXCERPT, PACK_INDEX };

enum { MOST_FILES = 256 };

/* It is in `input_arena`. Its paths are plain and distinct. */
struct tree {
    const char *paths[MOST_FILES];
    struct bytes contents[MOST_FILES];
    size_t count;
    uint64_t question;
};

/* It also chooses the style. */
const struct tree *tree_read(struct bytes input);

/* In memory. */
struct store *tree_store(const struct tree *tree);

/* Returns the path of its file if it has just one at the top, and else the folder's. */
const char *tree_write(const struct tree *tree, const char *folder);
