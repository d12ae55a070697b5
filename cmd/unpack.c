/* tfdump-unpack: restores a pack's files. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/options.h"
#include "cli/report.h"
#include "pack/unpack.h"

static void warn(const char *message) {
    note("%s", message);
}

static void lose(const char *message) {
    trouble("%s", message);
}

static struct unpacking unpacking = {.warn = warn, .lose = lose, .on_progress = report_bytes};

static const struct flag flags[] = {
    {"force", 'f', NULL, "overwrite files that exist", take_switch, &unpacking.replaces},
    {"max-bytes", 0, "SIZE", "refuse to write more (default: 1G + 500 times FILE's size)",
     take_size, &unpacking.limit},
    {0},
};

static const struct command command = {
    .name = "tfdump-unpack",
    .operands = "FILE DIR",
    .about = "Restore the files of a pack, a tar or a zip under DIR, and nowhere else.\n"
             "FILE may be - for standard input. The status is 0, or 2 if any file is not restored.",
    .examples = "  tfdump-unpack dump.tar.zst dump\n"
                "  ssh host tfdump-pack dump - | tfdump-unpack - dump\n",
    .groups = (const struct flag_group[]){{"Unpacking", flags}, {0}},
};

int main(int argc, char **argv) {
    struct words operands = {0};
    struct error error;
    parse_command_line(&command, argc, argv, &operands);
    if (operands.list.count != 2)
        usage_error("a FILE and a DIR are needed");
    const bool is_piped = text_is(operands.list.items[0], "-");
    unpacking.name = is_piped ? "standard input" : operands.list.items[0];
    unpacking.folder = operands.list.items[1];
    free(operands.list.items);
    if (is_piped && isatty(STDIN_FILENO))
        usage_error("standard input is a terminal");
    const int file = is_piped ? STDIN_FILENO : open(unpacking.name, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        die("%s: %s", unpacking.name, strerror(errno));
    if (!unpack(file, &unpacking, &error))
        trouble("%s", error.text);
    return finish(true);
}
