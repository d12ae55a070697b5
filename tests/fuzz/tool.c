/* What is done with the targets' inputs without libFuzzer. README.md has the usage. */
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/report.h"
#include "outline.h"
#include "seeds.h"

enum { HANG_CPU_SECONDS = 20, SHRUNK_HANG_CPU_SECONDS = 2, SMALLEST_CUT = 8 };

/* As under libFuzzer, an allocation that no small input can back is a failure. */
const char *sanitizer_options(void) __asm__("__asan_default_options");
__attribute__((visibility("default"))) const char *sanitizer_options(void) {
    return "max_allocation_size_mb=256";
}

static void run_within(const struct fuzz_target *target, struct bytes input, int cpu_seconds) {
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = cpu_seconds}, NULL);
    fuzz_run(target, input);
}

static void replay(const struct fuzz_target *target, const char *path) {
    fprintf(stderr, "replaying %s\n", path);
    run_within(target, read_file(path), HANG_CPU_SECONDS);
}

/* As wait gives it. */
static int status_of(const struct fuzz_target *target, struct bytes input) {
    int status;
    const pid_t child = fork();
    if (!child) {
        EXPECT(freopen("/dev/null", "w", stderr));
        run_within(target, input, SHRUNK_HANG_CPU_SECONDS);
        exit(STATUS_YES);
    }
    EXPECT(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

/* A smaller input that ends the same way, without the part or some of its bytes; or an empty one.
 */
static struct bytes cut_part(const struct fuzz_target *target, const struct outline *outline,
                             const struct part *part, int status) {
    const struct bytes nothing = {0}, value = part->field.bytes;
    struct bytes smaller = replace(outline, part, nothing);
    if (status_of(target, smaller) == status)
        return smaller;
    const size_t smallest = MAX(value.size / 16, SMALLEST_CUT);
    for (size_t size = value.size / 2; !part->is_message && size >= smallest; size /= 2) {
        for (size_t end = value.size; end >= size; end -= size) {
            smaller = replace(outline, part,
                              revalue(part, splice_bytes(value, end - size, end, nothing)));
            if (status_of(target, smaller) == status)
                return smaller;
        }
    }
    return nothing;
}

static struct bytes shrink(const struct fuzz_target *target, struct bytes input) {
    static struct outline outline;
    const int status = status_of(target, input);
    if (!status)
        die("the input does not fail");
    draw_outline(&outline, input);
    for (size_t at = 0; at < outline.parts.count;) {
        const struct bytes smaller = cut_part(target, &outline, &outline.parts.items[at], status);
        if (smaller.size)
            draw_outline(&outline, smaller);
        else
            at++;
    }
    return outline.parts.items->whole;
}

int main(int argc, char **argv) {
    const char *verb = argc > 1 ? argv[1] : "";
    if (text_is(verb, "targets") && argc == 2) {
        for (const struct fuzz_target *const *target = fuzz_targets; *target; target++)
            puts((*target)->name);
    } else if (text_is(verb, "seed") && argc == 4) {
        seed_folder = argv[3];
        fuzz_start(argv[2])->seed();
    } else if (text_is(verb, "replay") && argc >= 4) {
        const struct fuzz_target *target = fuzz_start(argv[2]);
        for (int i = 3; i < argc; i++)
            replay(target, argv[i]);
    } else if (text_is(verb, "shrink") && argc == 5) {
        const struct fuzz_target *target = fuzz_start(argv[2]);
        EXPECT(write_file(argv[4], shrink(target, read_file(argv[3]))));
    } else if (text_is(verb, "write") && argc == 4) {
        report_start("fuzz");
        puts(tree_write(tree_read(read_file(argv[2])), argv[3]));
    } else {
        fputs("usage: fuzz-input targets | seed TARGET FOLDER | replay TARGET INPUT... |\n"
              "                  shrink TARGET INPUT OUTPUT | write INPUT FOLDER\n",
              stderr);
        return STATUS_TROUBLE;
    }
    fuzz_release();
    return STATUS_YES;
}
