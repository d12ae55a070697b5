/* tfdump-record: runs an unmodified Python program, and leaves a dump of its bad step. */
#include <errno.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/options.h"
#include "cli/report.h"
#include "record/child.h"
#include "record/hook.h"

enum mode { MODE_HEALTH, MODE_VALUES, MODE_UNSET };

static struct {
    const char *folder;
    bool has_steps, all;
    int64_t first_step, stop_step, check_every;
    int mode;
} options = {.stop_step = INT64_MAX, .mode = MODE_UNSET};

static bool take_steps(const struct flag *flag, const char *argument, struct error *error) {
    const char *colon = strchrnul(argument, ':'), *end = argument + strlen(argument);
    int64_t first = 0, stop = INT64_MAX;
    if (!((*colon && colon == argument) || parse_digits(argument, colon, &first)) ||
        !(colon + 1 >= end || parse_digits(colon + 1, end, &stop)))
        return FAIL(error, FAULT_FATAL, "'%s' is not a step or a range like 100:103", argument);
    *(bool *)flag->target = true;
    options.first_step = first;
    options.stop_step = !*colon && first < INT64_MAX ? first + 1 : stop;
    return first < options.stop_step ||
           FAIL(error, FAULT_FATAL, "'%s' holds no step, since B is left out of A:B", argument);
}

static const struct flag flags[] = {
    {"output", 'o', "DIR", "write the dump here; it must be new or empty", take_text,
     &options.folder},
    {"check-every", 0, "N", "test the variables only every N steps (default: 1)", take_positive,
     &options.check_every},
    {"steps", 0, "A:B", "record steps A to B-1 as they run, and catch none", take_steps,
     &options.has_steps},
    {"all", 0, NULL, "record the whole program, and catch no step", take_switch, &options.all},
    {"mode", 0, "health|values", "what to keep (default: values; with --all, health)", take_choice,
     &options.mode},
    {0},
};

static const struct command command = {
    .name = "tfdump-record",
    .operands = "-o DIR -- COMMAND...",
    .about = "Run a Python program until a Keras training step makes the loss or a variable\n"
             "non-finite; then replay that step into a dump, and stop. The status is 1 if a step\n"
             "was caught, 2 if nothing could be recorded or the program failed, and else 0.",
    .examples = "  tfdump-record -o dump -- python train.py; tfdump-why dump\n"
                "  tfdump-record -o dump --steps 100:103 -- python -m trainer --seed 1\n"
                "  tfdump-record -o dump --all -- ./own_loop.sh\n",
    .groups = (const struct flag_group[]){{"Recording", flags}, {0}},
};

static bool catches(void) {
    return !options.all && !options.has_steps;
}

static void check_options(const struct words *operands) {
    if (!options.folder || !operands->list.count)
        usage_error("-o DIR and a COMMAND are needed");
    if (options.all && options.has_steps)
        usage_error("--all and --steps exclude each other");
    if (options.check_every && !catches())
        usage_error("--check-every is for catching a step, which --all and --steps do not");
}

static void require_empty(const char *path) {
    struct error error;
    bool is_empty;
    if (!folder_is_empty(path, &is_empty, &error))
        die("%s: %s", path, error.text);
    if (!is_empty)
        die("%s: the folder is not empty; remove it, or name another", path);
}

/* So that a folder that cannot be written shows now, and not hours on. True if it is new. */
static bool prepare_folder(const char *path, char *absolute) {
    const bool is_new = mkdir(path, 0777) == 0;
    if (!is_new && errno != EEXIST)
        die("%s: %s", path, strerror(errno));
    require_empty(path);
    if (access(path, W_OK | X_OK) != 0 || !realpath(path, absolute))
        die("%s: %s", path, strerror(errno));
    return is_new;
}

static void explain_nothing(const struct hook *hook, const char *program) {
    if (!hook_reported(hook, "python"))
        trouble("%s: no Python loaded the recorder: the command started none, or ran it with -E, "
                "-I, -S or a PYTHONPATH that drops the one it was given",
                program);
    else if (!hook_reported(hook, "tensorflow"))
        trouble("%s: the program never imported TensorFlow", program);
    else if (catches())
        trouble("%s: the program ran no Keras fit or train_on_batch on TensorFlow; for a loop of "
                "its own or a tf.Session, use --all",
                program);
    else if (options.has_steps)
        trouble("%s: no training step was seen; use --all", program);
    else
        trouble("%s: the program ran no TensorFlow op", program);
}

/* The hook has already given the cause of anything that it reports as "failed". */
static int conclude(const struct hook *hook, const char *program, int status) {
    if (hook_reported(hook, "caught")) {
        note("training is stopped, and the bad step is in %s; next: tfdump-why %s", options.folder,
             options.folder);
        return finish(false);
    }
    const bool has_worked = hook_reported(hook, catches() ? "watched" : "recorded");
    struct error error;
    bool is_settled;
    if (WIFSIGNALED(status))
        trouble("%s: ended by signal %d (%s)", program, WTERMSIG(status),
                strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status))
        trouble("%s: exited with status %d", program, WEXITSTATUS(status));
    else if (hook_reported(hook, "failed"))
        trouble("%s: %s", program,
                has_worked ? "the recorder missed some of the run, as said above"
                           : "nothing was recorded, as said above");
    else if (!hook_is_settled(hook, &is_settled, &error))
        trouble("%s: %s", hook->home, error.text);
    else if (!is_settled)
        trouble("%s: a process ended abruptly or still runs, and %s", program,
                catches() ? "its last steps are unchecked" : "its dump may lack the last records");
    else if (!has_worked)
        explain_nothing(hook, program);
    else if (catches())
        note("no step went wrong, so nothing was written");
    if (has_worked && !catches() && had_trouble())
        note("what was recorded is in %s", options.folder);
    return finish(true);
}

int main(int argc, char **argv) {
    struct words operands = {0};
    struct error error;
    char folder[PATH_MAX];
    parse_command_line(&command, argc, argv, &operands);
    check_options(&operands);
    require(ARRAY_PUSH(operands.list, NULL, &error), &error);
    const bool is_new = prepare_folder(options.folder, folder);
    const bool keeps_health =
        options.mode == MODE_UNSET ? options.all : options.mode == MODE_HEALTH;
    const struct hook_settings settings = {.plan = catches()     ? "catch"
                                                   : options.all ? "all"
                                                                 : "steps",
                                           .mode = keeps_health ? "health" : "values",
                                           .first_step = options.first_step,
                                           .stop_step = options.stop_step,
                                           .check_every = MAX(options.check_every, 1),
                                           .folder = folder};
    struct hook hook = {0};
    int status = STATUS_TROUBLE;
    if (hook_install(&hook, &settings, &error) &&
        child_run((void *)operands.list.items, &status, &error))
        status = conclude(&hook, operands.list.items[0], status);
    else
        trouble("%s", error.text);
    hook_remove(&hook);
    if (is_new)
        rmdir(folder); /* which leaves it if anything was written */
    free(operands.list.items);
    return status;
}
