#include "graph/frame.h"

#include "base/text.h"

bool is_users_path(const char *path) {
    static const char *const libraries[] = {
        "*site-packages[/\\\\]*",
        "*dist-packages[/\\\\]*",
        "*/lib/python[23]*",
        "*/lib64/python[23]*",
        "*\\\\Lib\\\\*",
        "*\\\\[Pp]ython*\\\\lib\\\\*",
        /* These are found outside site-packages when they were built from source. */
        "*/tensorflow/python/*/*",
        "*/tensorflow/core/*/*",
        "*/keras/src/*/*",
        "<frozen *",
        "*__autograph_generated_file*",
        /* What AutoGraph's files were called in older releases. */
        "*/tmp/tmp????????.py",
        "*/T/tmp????????.py",
        NULL,
    };
    return *path && !matches_one_of(path, libraries);
}

bool frame_differentiates(const struct frame *frame) {
    return frame->function && frame->function[0] == '_' && frame->function[1] >= 'A' &&
           frame->function[1] <= 'Z' && strstr(frame->function, "Grad");
}
