/* tfdump: lists the commands, and runs `tfdump NAME` as tfdump-NAME. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/report.h"
#include "tfdump.h"

static const struct {
    const char *name, *about;
} commands[] = {
    {"record", "run a Python program, and dump the step that goes wrong"},
    {"ls", "list a dump's records, with statistics or as a summary"},
    {"find", "find the records that hold a NaN or an infinity"},
    {"why", "trace them back to the op and source line to fix"},
    {"diff", "find where two runs, checkpoints or sets of arrays part"},
    {"cat", "print, locate or export a tensor's values"},
    {"graph", "show the nodes of a dump or a model, and what connects them"},
    {"validate", "check that a dump is whole and causally consistent"},
    {"pack", "archive a dump, or a part of one, and keep querying it"},
    {"unpack", "restore the files of a pack"},
    {"run", "execute a model without TensorFlow, and dump it"},
    {"prof", "show where a traced step spent its time and memory"},
    {"serve", "receive the tensors of a running job over gRPC"},
};

static int show_help(void) {
    puts("Usage: tfdump COMMAND [ARGUMENT]...\n"
         "Read TensorFlow debugger dumps. 'tfdump ls' runs tfdump-ls, and so on.\n\nCommands:");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-10s%s\n", commands[i].name, commands[i].about);
    puts("\nExamples:\n"
         "  tfdump find --nan dump | head\n"
         "  tfdump help cat\n\n"
         "See tfdump(1) and tfdump(7).");
    return finish(true);
}

/* What the completion scripts read. */
static int list_commands(void) {
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("%s\t%s\n", commands[i].name, commands[i].about);
    return finish(true);
}

/* The command beside this executable comes before any on PATH, so that versions never mix. */
static _Noreturn void run_command(const char *name, char **arguments) {
    char program[NAME_MAX], path[PATH_MAX + NAME_MAX] = "";
    if (!*name || strchr(name, '/') ||
        snprintf(program, sizeof program, "tfdump-%s", name) >= (int)sizeof program)
        die("unknown command '%s'; see 'tfdump --help'", name);
    arguments[0] = program;
    char *slash = readlink("/proc/self/exe", path, PATH_MAX) > 0 ? strrchr(path, '/') : NULL;
    if (slash) {
        stpcpy(slash + 1, program);
        execv(path, arguments);
    }
    execvp(program, arguments);
    /* A folder on PATH that cannot be searched gives EACCES. */
    if (errno == ENOENT || errno == EACCES)
        die("unknown command '%s'; see 'tfdump --help'", name);
    die("%s: %s", program, strerror(errno));
}

int main(int argc, char **argv) {
    static const char *const help_words[] = {"-h", "--help", "help", NULL};
    report_start("tfdump");
    if (argc > 2 && text_is(argv[1], "help") && !is_one_of(argv[2], help_words))
        run_command(argv[2], (char *[]){NULL, (char[]){"--help"}, NULL});
    if (argc < 2 || is_one_of(argv[1], help_words))
        return show_help();
    if (text_is(argv[1], "--list-commands"))
        return list_commands();
    if (text_is(argv[1], "--version")) {
        puts("tfdump " TFDUMP_VERSION);
        return finish(true);
    }
    if (argv[1][0] == '-')
        die("unknown option '%s'; see 'tfdump --help'", argv[1]);
    run_command(argv[1], argv + 1);
}
