/* RunMetadata as tfdump-prof reads it, and event files for their traces and their scalars. */
#include "../questions.h"
#include "../seeds.h"
#include "cli/settings.h"
#include "prof/outputs.h"
#include "prof/reading.h"

enum { SHOW_PEAKS = VIEW_GRAPH + 1, SHOW_CHROME, SHOW_COUNT };

static void show(const struct trace_steps *steps, uint64_t question) {
    const uint64_t view = question % SHOW_COUNT;
    print_list(steps);
    if (view == SHOW_PEAKS)
        print_peaks(steps, 3);
    else if (view == SHOW_CHROME)
        print_chrome(steps, true);
    else
        print_view(steps,
                   (struct view_request){.kind = (enum view_kind)view,
                                         .selection = &settings.selection,
                                         .order = (int)(question / SHOW_COUNT % (ORDER_NAME + 1))},
                   (struct extent){INT64_MAX, INT64_MAX});
}

static void read_trace(struct bytes input) {
    const struct tree *tree = tree_read(input);
    const char *path = tree_write(tree, scratch_folder());
    struct trace_steps steps = {0};
    find_steps(&(struct words){{&path, 1, 1}}, &settings.selection, &(struct words){0}, &steps);
    if (steps.list.count)
        show(&steps, tree->question);
    trace_steps_release(&steps);
    ask_path(path, tree->question);
}

static void seed_trace(void) {
    add_data_seeds("{traces/*/{trace.pb,events.*},sources/events*/*}", SHOW_COUNT);
}

const struct fuzz_target trace_target = {"trace", read_trace, seed_trace};
