/* The report for a terminal, which is meant to fit one screen. */
#include <inttypes.h>
#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/escape.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "cli/text_stream.h"
#include "why/answer.h"

enum {
    LABEL_WIDTH = 10,
    DEFAULT_WIDTH = 80,
    DEFAULT_HEIGHT = 24,
    NARROWEST = 40,
    PATH_ENDS = 2,
    MOST_INPUTS = 3,
    LINES_PER_ENTRY = 3
};

/* A labelled paragraph is gathered, so that it can be wrapped. */
struct report {
    FILE *out;
    char *text;
    size_t size, width;
    size_t lines, height; /* printed so far, and of the screen */
    bool colored;
    struct arena arena;
};

static void put_text(const struct report *report, const char *text) {
    print_escaped(report->out, text, strlen(text), ESCAPE_MESSAGE);
}

static void put_source(const struct report *report, const struct frame *source) {
    print_value(report->out, &(struct value){VALUE_SOURCE, .source = source}, STYLE_TERMINAL);
}

static void put_at(const struct report *report, const struct frame *source) {
    if (!source)
        return;
    fputs(" at ", report->out);
    put_source(report, source);
}

static void end_paragraph(struct report *report, const char *label, const char *color) {
    putc('\0', report->out);
    fflush(report->out);
    const size_t indent = label ? LABEL_WIDTH : 0;
    size_t column = indent;
    color = report->colored ? color : "";
    if (label)
        printf("  %-*s", LABEL_WIDTH - 2, label);
    fputs(color, stdout);
    for (char *rest = report->text, *word; (word = strsep(&rest, " "));) {
        const bool is_first = word == report->text;
        if (!is_first && *word && column + 1 + text_width(word) > report->width) {
            printf("\n%*s", (int)indent, "");
            report->lines++;
            column = indent;
        } else if (!is_first) {
            putchar(' ');
            column++;
        }
        fputs(word, stdout);
        column += text_width(word);
    }
    puts(*color ? ANSI_RESET : "");
    report->lines++;
    rewind(report->out);
}

static void print_paragraph(struct report *report, const char *label, const char *text) {
    if (!text)
        return;
    put_text(report, text);
    end_paragraph(report, label, "");
}

static void print_line(struct report *report, const char *label, const struct finding *finding,
                       const struct frame *source) {
    if (!source)
        return;
    const char *text = line_of(finding, source, &report->arena);
    put_source(report, source);
    if (text) {
        fputs("  ", report->out);
        put_text(report, text);
    }
    end_paragraph(report, label, ANSI_BOLD);
}

static void put_counts(const struct report *report, const struct stats *stats) {
    const int64_t counts[] = {stats->nan, stats->pos_inf, stats->neg_inf};
    static const char *const names[] = {"NaN", "+inf", "-inf"};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (counts[i] > 0)
            fprintf(report->out, ", %" PRId64 " %s", counts[i], names[i]);
    }
}

static void print_headline(struct report *report, const struct finding *finding) {
    const struct record *record = &finding->record;
    fputs(verdict_opening(finding->verdict), report->out);
    put_text(report, record->site->op ? record->site->op : record->site->name->node);
    fprintf(report->out, " in step %" PRId64, record->step);
    if (finding->context.layer) {
        fputs(", layer ", report->out);
        put_text(report, finding->context.layer);
    }
    end_paragraph(report, NULL, ANSI_RED);
}

static void print_step_note(struct report *report, const struct step_note *note) {
    if (!note)
        return;
    const bool has_epoch = note->epoch != UNKNOWN && note->batch != UNKNOWN;
    const bool is_scaled = isfinite(note->loss_scale);
    if (has_epoch)
        fprintf(report->out, "epoch %" PRId64 ", batch %" PRId64 ", counting from 0%s", note->epoch,
                note->batch, is_scaled ? "; " : "");
    if (is_scaled)
        fprintf(report->out, "the loss scale is %.9g", note->loss_scale);
    if (has_epoch || is_scaled)
        end_paragraph(report, "when", "");
}

static void print_record(struct report *report, const struct finding *finding) {
    static const enum field fields[] = {FIELD_DTYPE, FIELD_SHAPE};
    print_ref(report->out, finding->path[0], STYLE_TERMINAL);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const struct value value = field_get(fields[i], &finding->record);
        if (value.type == VALUE_NULL)
            continue;
        fputs(i ? " " : ", ", report->out);
        print_value(report->out, &value, STYLE_TERMINAL);
    }
    put_counts(report, &finding->record.stats);
    size_t listed = 0;
    for (size_t i = 0; i < finding->input_count && listed < MOST_INPUTS; i++) {
        if (!finding->inputs[i])
            continue;
        fputs(listed++ ? ", " : "; from ", report->out);
        print_ref(report->out, finding->inputs[i], STYLE_TERMINAL);
    }
    end_paragraph(report, "tensor", "");
}

static void print_other_op(struct report *report, const char *label, const struct finding *finding,
                           const struct op_place *place) {
    if (!place->op)
        return;
    put_text(report, place->op);
    if (!text_is(place->node, place->op)) {
        fputs(", named ", report->out);
        put_text(report, place->node);
    }
    end_paragraph(report, label, "");
    print_line(report, "", finding, place->source);
}

static void print_turn(struct report *report, const struct finding *finding) {
    const struct diagnosis *diagnosis = &finding->turned.diagnosis;
    if (!finding->turned.item)
        return;
    print_ref(report->out, finding->turned.item, STYLE_TERMINAL);
    put_at(report, finding->turned.item->site->source);
    fputs(" turns it into NaN", report->out);
    if (diagnosis->rule)
        fprintf(report->out, " by %s", diagnosis->rule);
    if (diagnosis->rule && diagnosis->evidence)
        fprintf(report->out, ": %s", diagnosis->evidence);
    end_paragraph(report, "then", "");
}

static void print_growth(struct report *report, const struct growth *growth) {
    if (!growth->start)
        return;
    fprintf(report->out, "values first pass %g in step %" PRIu32 ", in ", growth->threshold,
            growth->start->step);
    print_ref(report->out, growth->start, STYLE_TERMINAL);
    put_at(report, growth->start->site->source);
    fprintf(report->out, " (%.3g)", growth->start_magnitude);
    if (growth->step_count > 1) {
        fprintf(report->out, "; from step %" PRIu32 " on, ", growth->steps[0]);
        put_text(report, growth->operand->site->name->text);
        for (size_t i = 0; i < growth->step_count; i++)
            fprintf(report->out, "%s%.2g", i ? ", " : " reaches ", growth->magnitudes[i]);
    }
    end_paragraph(report, "growth", "");
}

static void print_path(struct report *report, const struct finding *finding) {
    const size_t length = finding->path_length;
    if (length < 2 && !finding->stored_by.op)
        return;
    for (size_t i = 0; i < length; i++) {
        fputs(i ? " -> " : "", report->out);
        if (i == PATH_ENDS && length > 2 * PATH_ENDS + 1) {
            fprintf(report->out, "(%zu more) -> ", length - 2 * PATH_ENDS);
            i = length - PATH_ENDS;
        }
        print_ref(report->out, finding->path[i], STYLE_TERMINAL);
    }
    if (finding->stored_by.op) {
        fputs(" -> a variable, by ", report->out);
        put_text(report, finding->stored_by.op);
    }
    put_at(report, finding->stored_by.op ? finding->stored_by.source
                                         : finding->path[length - 1]->site->source);
    end_paragraph(report, "path", "");
}

static void print_in_full(struct report *report, const struct finding *finding) {
    print_headline(report, finding);
    print_line(report, "line", finding, finding->record.site->source);
    print_step_note(report, finding->step_note);
    print_other_op(report, "forward", finding, &finding->context.forward);
    print_other_op(report, "writer", finding, &finding->writer);
    print_record(report, finding);
    print_paragraph(report, "why", finding->reason);
    print_growth(report, &finding->growth);
    print_turn(report, finding);
    print_path(report, finding);
    print_paragraph(report,
                    finding->verdict == VERDICT_UNSEEN && !finding->writer.op ? "to see" : "fix",
                    finding->remedy);
}

/* Lists as many as leave `spared` lines of the screen. */
static void print_list(struct report *report, const char *title, const struct finding *findings,
                       size_t count, size_t spared) {
    if (!count)
        return;
    fputs(title, report->out);
    end_paragraph(report, NULL, ANSI_BOLD);
    size_t listed = 0;
    for (; listed < count && report->lines + LINES_PER_ENTRY + spared < report->height; listed++) {
        const struct finding *finding = &findings[listed];
        char step[32];
        snprintf(step, sizeof step, "step %" PRId64 " ", finding->record.step);
        print_ref(report->out, finding->path[0], STYLE_TERMINAL);
        put_at(report, finding->record.site->source);
        fputs(": ", report->out);
        put_text(report, finding->reason);
        end_paragraph(report, step, "");
    }
    if (listed == count)
        return;
    fprintf(report->out, "%zu%s, which a pipe lists", count - listed, listed ? " more" : "");
    end_paragraph(report, "", "");
}

void print_report(const struct why_answer *answer) {
    const struct finding *findings = answer->findings.items;
    struct winsize terminal = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
    struct report report = {.width =
                                terminal.ws_col ? MAX(terminal.ws_col, NARROWEST) : DEFAULT_WIDTH,
                            .height = terminal.ws_row ? terminal.ws_row : DEFAULT_HEIGHT,
                            .colored = is_colored()};
    size_t faults = 0;
    while (faults < answer->findings.count && findings[faults].verdict != VERDICT_HARMLESS)
        faults++;
    report.out = open_text_stream(&report.text, &report.size);
    erase_progress();
    if (faults) {
        print_in_full(&report, findings);
        print_list(&report, "other faults", findings + 1, faults - 1,
                   faults < answer->findings.count ? 2 * LINES_PER_ENTRY : 1);
    }
    print_list(&report, "set aside as harmless", findings + faults, answer->findings.count - faults,
               1);
    fclose(report.out);
    free(report.text);
    arena_release(&report.arena);
}
