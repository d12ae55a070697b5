/* The summary of a comparison, in words. */
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "cli/report.h"
#include "diff/printing.h"
#include "diff/unmapped.h"
#include "dump/source_text.h"

/* Two scales are one if they are this close. */
static const double SCALE_LEEWAY = 2e-3;

struct sentence {
    char text[8 << 10];
    size_t size;
};

static void PRINTF_LIKE(2, 3) add(struct sentence *sentence, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t room = sizeof sentence->text - sentence->size;
    const size_t size = (size_t)vsnprintf(sentence->text + sentence->size, room, format, arguments);
    sentence->size += MIN(size, room - 1);
    va_end(arguments);
}

static const struct pair *pair_of(const struct diff *diff, const struct diff_row *row) {
    return &diff->pairing.pairs.items[row->pair];
}

static void add_runs(struct sentence *sentence, const struct diff *diff, const struct listed *a,
                     const struct listed *b) {
    const struct dump *dumps[] = {diff->listings[SIDE_A].dump, diff->listings[SIDE_B].dump};
    const char *names[] = {dumps[SIDE_A]->runs.items[a->run]->name,
                           dumps[SIDE_B]->runs.items[b->run]->name};
    if (names[SIDE_A] && names[SIDE_B] && dumps[SIDE_A]->runs.count + dumps[SIDE_B]->runs.count > 2)
        add(sentence, " (%.500s against %.500s)", names[SIDE_A], names[SIDE_B]);
}

static void add_pair(struct sentence *sentence, const struct diff *diff, const struct pair *pair) {
    const struct listed *first = pair_listed(diff, pair, pair_side(pair));
    const struct listed *b = pair_listed(diff, pair, SIDE_B);
    add(sentence, "%.1000s@%" PRIu32, first->site->name->text, first->ordinal);
    if (b &&
        (!text_is(b->site->name->text, first->site->name->text) || b->ordinal != first->ordinal))
        add(sentence, " against %.1000s@%" PRIu32, b->site->name->text, b->ordinal);
    add(sentence, " in step %" PRId64, first->step);
    /* A step does not say which of a folder's checkpoints it is. */
    if (b && first != b && !first->site->op && !b->site->op)
        add_runs(sentence, diff, first, b);
}

static struct record reloaded(const struct diff *diff, const struct pair *pair, enum side side) {
    struct record record;
    struct error ignored; /* it was reported when the pair was compared */
    listing_reload(&diff->listings[side], diff->listings[side].dump->workspaces, pair->items[side],
                   &record, &ignored);
    return record;
}

static void add_field(struct sentence *sentence, const struct record *record, enum field field) {
    char buffer[VALUE_TEXT_SIZE];
    const struct value value = field_get(field, record);
    const char *text = value_as_text(&value, buffer);
    if (text)
        add(sentence, "%.500s", text);
    else if (record->rank == UNKNOWN)
        add(sentence, "(%" PRId64 " elements)", record->tensor.size);
    else
        add(sentence, "(%" PRId64 " elements, rank %d)", record->tensor.size, record->rank);
}

static void add_how(struct sentence *sentence, const struct diff *diff,
                    const struct diff_row *row) {
    const struct outcome *outcome = &row->outcome;
    const struct record a = reloaded(diff, pair_of(diff, row), SIDE_A);
    const struct record b = reloaded(diff, pair_of(diff, row), SIDE_B);
    const enum field field = field_named(outcome->differs_in, strlen(outcome->differs_in));
    if (a.site->op && b.site->op && !text_is(a.site->op, b.site->op))
        add(sentence, " (%.200s against %.200s)", a.site->op, b.site->op);
    else if (a.site->op || b.site->op)
        add(sentence, " (%.200s)", a.site->op ? a.site->op : b.site->op);
    if (outcome->basis == BASIS_VALUES) {
        add(sentence, ": %" PRId64 " of %" PRId64 " elements", outcome->mismatched, a.tensor.size);
        if (outcome->max_abs > 0)
            add(sentence, ", by up to %.3g", outcome->max_abs);
    } else if (field == FIELD_SHAPE || field == FIELD_DTYPE) {
        add(sentence, ": %s ", outcome->differs_in);
        add_field(sentence, &a, field);
        add(sentence, " against ");
        add_field(sentence, &b, field);
    } else {
        add(sentence, ": in '%s'", outcome->differs_in);
    }
}

static void print_sources(const struct diff *diff, const struct pair *pair) {
    for (enum side side = SIDE_A; side < SIDE_COUNT; side++) {
        const struct frame *source = pair_listed(diff, pair, side)->site->source;
        struct arena arena = {0};
        struct error error;
        const char *text = NULL;
        if (!source)
            continue;
        require(source_text(diff->listings[side].dump, source, &arena, &text, &error), &error);
        note("  %c: %s:%" PRId32 "%s%.300s", "AB"[side], source -> file, source -> line,
             text ? "  " : "", text ? text : "");
        arena_release(&arena);
    }
}

static void add_unmapped(struct sentence *sentence, const struct listing *listing,
                         const struct unmapped *unmapped) {
    for (size_t i = 0; i < MIN(unmapped->count, MOST_UNMAPPED_NAMED); i++) {
        const struct listed *listed = &listing->items.items[unmapped->items[i]];
        add(sentence, "%s%.1000s@%" PRIu32, i ? ", " : "", listed->site->name->text,
            listed->ordinal);
    }
    if (unmapped->count > MOST_UNMAPPED_NAMED)
        add(sentence, " and %zu more", unmapped->count - MOST_UNMAPPED_NAMED);
}

/* A new difference may have come in at any op since the last that was compared. */
static void print_suspects(const struct diff *diff, const struct pair *pair) {
    for (enum side side = SIDE_A; side < SIDE_COUNT; side++) {
        struct sentence sentence = {0};
        struct unmapped suspects;
        struct error error;
        require(unmapped_before(diff, side, pair->items[side], &suspects, &error), &error);
        add_unmapped(&sentence, &diff->listings[side], &suspects);
        if (suspects.count)
            note("  or it began in what the map skips in %c: %s", "AB"[side], sentence.text);
    }
}

/* A wrong tensor is like none of the other dump's, so a suggested map may stop just before it. */
static void print_unmapped_results(const struct diff *diff) {
    for (enum side side = SIDE_A; side < SIDE_COUNT; side++) {
        const struct listing *listing = &diff->listings[side];
        struct sentence sentence = {0};
        struct unmapped results;
        struct error error;
        require(unmapped_results(diff, side, &results, &error), &error);
        add_unmapped(&sentence, listing, &results);
        if (results.count)
            note("%s: warning: not compared, as the map leaves %s out: %s", listing->dump->path,
                 results.count == 1 ? "it" : "them", sentence.text);
    }
}

static void print_difference(const struct diff *diff, const struct diff_row *row, const char *title,
                             bool begins_here) {
    struct sentence sentence = {0};
    add_pair(&sentence, diff, pair_of(diff, row));
    add_how(&sentence, diff, row);
    note("%s: %s", title, sentence.text);
    print_sources(diff, pair_of(diff, row));
    if (begins_here && diff->options->map.lines.count && !row->outcome.may_be_rounding)
        print_suspects(diff, pair_of(diff, row));
}

static const struct diff_row *first_row(const struct diff *diff, enum pair_status status,
                                        bool must_be_new) {
    for (size_t i = 0; i < diff->rows.count; i++) {
        const struct diff_row *row = &diff->rows.items[i];
        if (row->outcome.status == status && (!must_be_new || row->cause == CAUSE_NEW))
            return row;
    }
    return NULL;
}

/* It comes first in a port that is right, and makes a fault after it look inherited. */
static void print_rounding(const struct diff *diff) {
    const struct diff_row *larger = NULL;
    double needed = 0;
    for (size_t i = 0; !larger && i < diff->rows.count; i++) {
        const struct diff_row *row = &diff->rows.items[i];
        if (row->outcome.may_be_rounding)
            needed = MAX(needed, row->outcome.needed_atol);
        else if (row->outcome.status == PAIR_DIFFERS)
            larger = row;
    }
    const double atol = pow(10, floor(log10(needed)) + 1);
    const char *option = diff->options->tolerances.rules.count ? "--tolerance atol=" : "--atol ";
    if (!larger) {
        note("every difference is small enough to be rounding; %s%g allows it", option, atol);
        return;
    }
    note("that is small enough to be rounding; %s%g allows it", option, atol);
    print_difference(diff, larger, "first that is larger", true);
}

static void print_firsts(const struct diff *diff) {
    const struct diff_row *first = first_row(diff, PAIR_DIFFERS, false);
    const struct diff_row *first_new = first_row(diff, PAIR_DIFFERS, true);
    if (first)
        print_difference(diff, first,
                         first == first_new                ? "first difference, and it is new"
                         : first->cause == CAUSE_INHERITED ? "first difference, inherited"
                                                           : "first difference",
                         first == first_new);
    if (first && first->outcome.may_be_rounding)
        print_rounding(diff);
    else if (first_new && first_new != first)
        print_difference(diff, first_new, "first that is new", true);
    for (enum side side = SIDE_A; side < SIDE_COUNT; side++) {
        const struct diff_row *lone = first_row(diff, side ? PAIR_ONLY_B : PAIR_ONLY_A, false);
        struct sentence sentence = {0};
        if (!lone)
            continue;
        add_pair(&sentence, diff, pair_of(diff, lone));
        note("first only in %c: %s", "AB"[side], sentence.text);
    }
}

static bool is_same_scale(double a, double b) {
    return fabs(a - b) <= SCALE_LEEWAY * fabs(b);
}

static size_t count_scaled_alike(const struct diff *diff, double scale) {
    size_t count = 0;
    for (size_t i = 0; i < diff->rows.count; i++)
        count += is_same_scale(diff->rows.items[i].outcome.scale, scale);
    return count;
}

/* Any two scalars have a ratio. It means something if it is whole, or is that of many pairs. */
static bool is_telling_scale(const struct diff *diff, const struct diff_row *row, bool is_first) {
    const double scale = fabs(row->outcome.scale), ratio = MAX(scale, 1 / scale);
    if (isnan(scale) || row->outcome.mismatched > 1)
        return !isnan(scale);
    if (!is_first && row->cause != CAUSE_NEW)
        return false;
    const size_t alike = is_first ? count_scaled_alike(diff, row->outcome.scale) : 0;
    return fabs(ratio - round(ratio)) <= MIN(1e-4 * ratio, 0.01) ||
           (alike > 1 && 2 * (int64_t)alike > diff->totals.counts[PAIR_DIFFERS]);
}

static void print_scale(const struct diff *diff) {
    const struct diff_row *first = first_row(diff, PAIR_DIFFERS, false);
    for (size_t i = 0; i < diff->rows.count; i++) {
        const struct diff_row *row = &diff->rows.items[i];
        const double scale = row->outcome.scale;
        if (!is_telling_scale(diff, row, row == first))
            continue;
        struct sentence sentence = {0};
        add(&sentence, "B is A times %.5g", scale);
        if (fabs(scale) < 1)
            add(&sentence, " (1/%.5g)", 1 / scale);
        add(&sentence, " in %zu of the pairs, first ", count_scaled_alike(diff, scale));
        add_pair(&sentence, diff, pair_of(diff, row));
        note("%s", sentence.text);
        return;
    }
}

/* To two digits, and never down, so that the number as printed passes. */
static double rounded_up(double number) {
    const double unit = pow(10, floor(log10(number)) - 1);
    return number > 0 ? ceil(number * (1 + 1e-9) / unit) * unit : 0;
}

static void print_needed(const struct needed_tolerance *needed, const char *whose, const char *rtol,
                         const char *atol) {
    if (isinf(needed->rtol))
        note("smallest tolerance that passes%s: %s%g", whose, atol, rounded_up(needed->atol));
    else if (needed->rtol > 0 || needed->atol > 0)
        note("smallest tolerance that passes%s: %s%g or %s%g, with the other as it is", whose, rtol,
             rounded_up(needed->rtol), atol, rounded_up(needed->atol));
}

/* --rtol and --atol do not reach the pairs that a rule applies to. */
static void print_needed_tolerance(const struct totals *totals, bool has_rules) {
    const struct needed_tolerance *plain = &totals->needed[false], *ruled = &totals->needed[true];
    if (isinf(plain->atol) || isinf(ruled->atol)) {
        note("no tolerance would pass");
        return;
    }
    if (plain->has_failed || !ruled->has_failed)
        print_needed(plain, has_rules ? " outside the rules" : "", "--rtol ", "--atol ");
    if (ruled->has_failed || !plain->has_failed)
        print_needed(ruled, " in the rules", "rtol=", "atol=");
    if (!has_rules && plain->rtol == 0 && plain->atol == 0 && totals->max_abs > 0)
        note("smallest tolerance that passes: --rtol 0 --atol %g", rounded_up(totals->max_abs));
}

static void print_counts(const struct diff *diff) {
    const struct totals *totals = &diff->totals;
    const int64_t *counts = totals->counts;
    struct sentence sentence = {0};
    add(&sentence, "%" PRId64 " pair%s compared", totals_compared(totals),
        totals_compared(totals) == 1 ? "" : "s");
    if (totals->on_statistics)
        add(&sentence, " (%" PRId64 " on statistics alone)", totals->on_statistics);
    add(&sentence, ": %" PRId64 " equal, %" PRId64 " different", counts[PAIR_EQUAL],
        counts[PAIR_DIFFERS]);
    for (enum side side = SIDE_A; side < SIDE_COUNT; side++) {
        const int64_t lone = counts[side ? PAIR_ONLY_B : PAIR_ONLY_A];
        if (lone)
            add(&sentence, "; %" PRId64 " only in %c", lone, "AB"[side]);
    }
    if (counts[PAIR_INCOMPARABLE])
        add(&sentence, "; %" PRId64 " incomparable", counts[PAIR_INCOMPARABLE]);
    if (counts[PAIR_INCOMPARABLE] && !totals->untold && !totals->unordered &&
        !totals->on_statistics && !had_trouble())
        add(&sentence, " (handles and the like)");
    note("%s", sentence.text);
    if (diff->options->shapes_only)
        note("A has %" PRId64 " tensors of %.0f elements, and B has %" PRId64 " of %.0f",
             totals->records[SIDE_A], totals->elements[SIDE_A], totals->records[SIDE_B],
             totals->elements[SIDE_B]);
}

static void print_steps_met(const struct diff *diff) {
    const struct totals *totals = &diff->totals;
    if (totals->lead_varies || totals->out_of_step < totals_compared(totals))
        note("pairs of two different steps: %" PRId64 "; --step-offset 0 pairs by step",
             totals->out_of_step);
    else if (totals->steps.count > 1 || !diff->options->map.lines.count)
        note("each step S of A met step S%+" PRId64 " of B", totals->lead);
}

static void explain_untold(const struct diff *diff) {
    struct sentence sentence = {0};
    add_pair(&sentence, diff, &diff->totals.first_untold);
    trouble("cannot tell: the dumps lack the %s of %" PRId64
            " of the pairs, first %s; record with " VALUE_MODES ", or select the others",
            diff->options->shapes_only ? "shapes" : "values", diff->totals.untold, sentence.text);
}

static void explain_nothing(const struct diff *diff) {
    bool has_partners = false;
    for (size_t i = 0; i < diff->pairing.pairs.count; i++) {
        const uint32_t *items = diff->pairing.pairs.items[i].items;
        has_partners |= items[SIDE_A] != NO_ITEM && items[SIDE_B] != NO_ITEM;
    }
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        if (!diff->listings[side].items.count) {
            trouble("nothing was compared: %s has no records", diff->listings[side].dump->path);
            return;
        }
    }
    trouble("nothing was compared: %s",
            diff->totals.counts[PAIR_INCOMPARABLE] ? "no pair has values to compare"
            : has_partners
                ? "no pair is selected"
                : "no record has a partner; see --suggest-map, --rename and --step-offset");
}

bool print_diff_summary(const struct diff *diff) {
    const struct totals *totals = &diff->totals;
    const bool differs =
        totals->counts[PAIR_DIFFERS] || totals->counts[PAIR_ONLY_A] || totals->counts[PAIR_ONLY_B];
    print_counts(diff);
    print_firsts(diff);
    print_scale(diff);
    if (totals->out_of_step)
        print_steps_met(diff);
    if (totals->unordered)
        note("unlike records of tf.data's functions, which run in any order: %" PRId64
             "; they count only under --node, --op or --map",
             totals->unordered);
    if (!diff->options->shapes_only)
        print_needed_tolerance(totals, diff->options->tolerances.rules.count > 0);
    if (isatty(STDERR_FILENO) && totals->steps.count > 1 && totals->max_abs > 0)
        print_growth(totals);
    if (totals->on_counts)
        note("warning: in %" PRId64
             " of the pairs only counts, such as of NaNs, were compared; for "
             "values, record with " VALUE_MODES,
             totals->on_counts);
    if (diff->options->map.lines.count && totals_compared(totals))
        print_unmapped_results(diff);
    const struct listing *a = &diff->listings[SIDE_A], *b = &diff->listings[SIDE_B];
    struct error why;
    if (!differs && !verdict_is_sure(&a->verdict, a->dump, false, &why))
        trouble("%s: %s", a->dump->path, why.text);
    else if (!differs && !verdict_is_sure(&(struct verdict){0}, b->dump, false, &why))
        trouble("%s: %s", b->dump->path, why.text);
    else if (totals->untold && (!differs || !totals_compared(totals)))
        explain_untold(diff);
    else if (!totals_compared(totals))
        explain_nothing(diff);
    return !differs;
}
