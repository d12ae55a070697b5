/* tfdump-pack: archives a dump, or a part of one, as a .tar.zst that the commands read in place. */
#include <inttypes.h>
#include <unistd.h>

#include "cli/inputs.h"
#include "cli/number.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "pack/destination.h"
#include "pack/verify.h"
#include "pack/writer.h"

static bool replaces, verifies;

/* A part has only sound records, and no pack has the damage of an archive as a whole. */
static bool carries_damage(const struct pack_plan *plan, const struct problem *problem) {
    return !(plan->index.flags & PACK_IS_PARTIAL) &&
           !(plan->dump->store->is_archive && text_is(problem->file, plan->dump->path));
}

/* The source may be deleted after a status of 0, so what the pack cannot show is trouble. */
static void warn_of(void *context, const struct problem *problem) {
    const struct pack_plan *plan = context;
    if (problem->severity == SEVERITY_DAMAGE && !carries_damage(plan, problem))
        trouble("%s: %s", problem->file, problem->message);
    else if (verifies && text_is(problem->kind, GROWTH_KIND))
        trouble("%s: not verified: %s", problem->file, problem->message);
    else if (problem->severity <= SEVERITY_TAIL)
        note("%s: warning: %s", problem->file, problem->message);
}

static void lose(void *context, const struct problem *problem) {
    (void)context;
    trouble("%s: not packed: %s", problem->file, problem->message);
}

static struct pack_request request = {.selection = &settings.selection,
                                      .depth = UNKNOWN,
                                      .report = warn_of,
                                      .lose = lose,
                                      .on_progress = report_progress};
static struct targets upstream;
static int64_t level = DEFAULT_LEVEL;

static bool take_upstream(const struct flag *flag, const char *argument, struct error *error) {
    struct targets *targets = request.upstream = flag->target;
    if (text_is(argument, "-")) {
        read_refs(targets);
        return true;
    }
    return !*find_slice(argument) ? targets_add(targets, argument, error)
                                  : FAIL(error, FAULT_FATAL, "a TENSOR to pack takes no slice");
}

static bool take_level(const struct flag *flag, const char *argument, struct error *error) {
    return take_positive(flag, argument, error) &&
           (level <= HIGHEST_LEVEL ||
            FAIL(error, FAULT_FATAL, "it must be at most %d", HIGHEST_LEVEL));
}

static const struct flag packing_flags[] = {
    {"force", 'f', NULL, "overwrite FILE if it exists", take_switch, &replaces},
    {"verify", 0, NULL, "read FILE back against DUMP; if it exists, do only that", take_switch,
     &verifies},
    {"level", 0, "N", "zstd's level, from 1 to 19 (default: 1)", take_level, &level},
    {"no-source", 0, NULL, "leave out the text of source files", take_switch,
     &request.strips_source},
    THREADS_FLAG,
    {0},
};

static const struct flag part_flags[] = {
    {"upstream", 0, "TENSOR", "only TENSOR and what it was made of", take_upstream, &upstream},
    {"depth", 0, "N", "at most N ops upstream", take_count, &request.depth},
    {0},
};

static const struct command command = {
    .name = "tfdump-pack",
    .operands = "DUMP FILE",
    .about = "Archive a dump as a .tar.zst that every command reads in place. FILE may be -.\n"
             "The status is 0 if it is written, 1 if no record is selected, and 2 on trouble.",
    .examples = "  tfdump-pack --verify dump dump.tar.zst\n"
                "  tfdump-pack dump - | ssh host 'cat > dump.tar.zst'\n"
                "  tfdump-pack --upstream loss/mul:0@3 --no-source dump bug.tar.zst\n",
    .groups = (const struct flag_group[]){{"Packing", packing_flags},
                                          {"A part of a dump", part_flags},
                                          {"Selection", selection_flags},
                                          {0}},
};

static void print_result(const struct pack_plan *plan, const struct pack_output *output) {
    char before[NUMBER_SIZE], after[NUMBER_SIZE];
    uint64_t size = 0;
    for (size_t i = 0; i < plan->files.count; i++)
        size += plan->files.items[i]->size;
    note("%s: %" PRId64 " of %" PRId64 " records, %s packed into %s%s", output->name, plan->records,
         plan->all_records, format_bytes(before, size), format_bytes(after, output->size),
         verifies && !had_trouble() ? ", and verified" : "");
}

static bool verify(const struct pack_plan *plan, const struct destination *destination,
                   struct error *error) {
    if (!verifies || pack_verify(plan, destination->file, error))
        return true;
    error_prefix(error, "verification failed");
    error_prefix(error, destination->name);
    return false;
}

static void warn_of_name(const char *path) {
    static const char *const other_formats[] = {"*.zip", "*.tar", "*.gz", "*.tgz",
                                                "*.xz",  "*.bz2", NULL};
    if (matches_one_of(path, other_formats))
        note("%s: warning: a pack is a .tar.zst, whatever its name", path);
}

static bool write_pack(struct pack_plan *plan, struct destination *destination,
                       struct error *error) {
    struct pack_output output = {destination->file, destination->name, (int)level, report_bytes, 0};
    if (destination->is_old) {
        if (!verify(plan, destination, error) || !pack_plan_note_growth(plan, error))
            return false;
        if (!had_trouble())
            note("%s: it exists, and holds what %s does", destination->name, plan->dump->path);
        return true;
    }
    if (!pack_write(plan, &output, error) || !verify(plan, destination, error) ||
        !pack_plan_note_growth(plan, error) || !destination_commit(destination, error))
        return false;
    if (isatty(STDERR_FILENO))
        print_result(plan, &output);
    warn_of_name(destination->name);
    return true;
}

static bool pack(struct input *input, const char *path) {
    struct error error;
    /* Rows with values stand for their records in the dump that they came from. */
    request.refs = input->refs.all.count ? &input->refs : NULL;
    if (text_is(input->path, "-"))
        die("standard input: the rows name no dump to pack");
    input_close(input);
    if (!input_open(input))
        return false;
    struct destination destination;
    struct pack_plan plan = {.dump = input->dump, .request = &request};
    request.context = &plan;
    destination_open(&destination, path, input->dump, replaces, verifies);
    if (!pack_plan_make(&plan, &error) || !input_is_current(input, &error))
        trouble("%s: %s", input->path, error.text);
    else if (plan.index.flags & PACK_IS_PARTIAL && !plan.records)
        note("%s: no record is selected, so nothing is written", input->path);
    else if (!write_pack(&plan, &destination, &error))
        trouble("%s", error.text);
    const bool has_records = plan.records || !(plan.index.flags & PACK_IS_PARTIAL);
    destination_close(&destination);
    pack_plan_release(&plan);
    request.context = NULL;
    return has_records;
}

int main(int argc, char **argv) {
    struct words operands = {0};
    struct inputs inputs = {0};
    parse_command_line(&command, argc, argv, &operands);
    if (operands.list.count != 2)
        usage_error("a DUMP and a FILE are needed");
    if (request.depth != UNKNOWN && !request.upstream)
        usage_error("--depth needs --upstream");
    if (!request.upstream || upstream.all.count) /* or standard input was empty */
        inputs_add(&inputs, operands.list.items[0]);
    if (inputs.list.count > 1)
        die("standard input: the rows are of %zu dumps; a pack is of one", inputs.list.count);
    const bool is_packed = inputs.list.count && pack(inputs.list.items[0], operands.list.items[1]);
    inputs_release(&inputs);
    targets_release(&upstream);
    free(operands.list.items);
    return finish(is_packed);
}
