/* Non-maximum suppression: choosing the best boxes that do not overlap much. */
#include <math.h>
#include <stdlib.h>

#include "engine/ops/image.h"

struct candidate {
    float score;
    int64_t box, label;
    int64_t compared; /* with so many of the chosen */
};

struct contest {
    const float *boxes, *scores; /* a box is two opposite corners */
    int64_t count, box_step, score_step, most;
    float most_overlap, least_score;
    float softness;          /* above 0, an overlap lowers a score and does not rule a box out */
    struct candidate *queue; /* a binary heap */
    int64_t queued;
};

static bool precedes(const struct candidate *a, const struct candidate *b) {
    if (a->score != b->score)
        return a->score > b->score;
    return a->label != b->label ? a->label < b->label : a->box < b->box;
}

static void enqueue(struct contest *contest, struct candidate candidate) {
    struct candidate *queue = contest->queue;
    int64_t at = contest->queued++;
    for (; at && precedes(&candidate, &queue[(at - 1) / 2]); at = (at - 1) / 2)
        queue[at] = queue[(at - 1) / 2];
    queue[at] = candidate;
}

static struct candidate dequeue(struct contest *contest) {
    struct candidate *queue = contest->queue;
    const struct candidate best = queue[0], last = queue[--contest->queued];
    int64_t at = 0;
    for (int64_t child = 1; child < contest->queued; at = child, child = 2 * at + 1) {
        child += child + 1 < contest->queued && precedes(&queue[child + 1], &queue[child]);
        if (!precedes(&queue[child], &last))
            break;
        queue[at] = queue[child];
    }
    queue[at] = last;
    return best;
}

/* The area of their intersection over that of their union. */
static float overlap_of(const float *a, const float *b) {
    float area_a = 1, area_b = 1, shared = 1;
    for (int i = 0; i < 2; i++) {
        const float low = MAX(MIN(a[i], a[i + 2]), MIN(b[i], b[i + 2]));
        const float high = MIN(MAX(a[i], a[i + 2]), MAX(b[i], b[i + 2]));
        area_a *= fabsf(a[i + 2] - a[i]);
        area_b *= fabsf(b[i + 2] - b[i]);
        shared *= MAX(high - low, 0);
    }
    return area_a > 0 && area_b > 0 ? shared / (area_a + area_b - shared) : 0;
}

static bool survives(const struct contest *contest, struct candidate *candidate,
                     const struct candidate *chosen, int64_t count) {
    const float *box = contest->boxes + candidate->box * contest->box_step;
    for (int64_t i = count; i-- > candidate->compared;) {
        const float overlap = overlap_of(box, contest->boxes + chosen[i].box * contest->box_step);
        if (contest->softness > 0)
            candidate->score *= expf(-0.5f / contest->softness * overlap * overlap);
        else if (overlap > contest->most_overlap)
            return false;
    }
    candidate->compared = count;
    return candidate->score > contest->least_score;
}

/* Returns how many it chose. */
static int64_t choose(struct contest *contest, int64_t label, struct candidate *chosen) {
    int64_t count = 0;
    contest->queued = 0;
    for (int64_t i = 0; i < contest->count; i++) {
        const float score = contest->scores[i * contest->score_step];
        if (score > contest->least_score)
            enqueue(contest, (struct candidate){score, i, label, 0});
    }
    while (contest->queued && count < contest->most) {
        struct candidate candidate = dequeue(contest);
        const float score = candidate.score;
        if (!survives(contest, &candidate, chosen, count))
            continue;
        if (candidate.score == score)
            chosen[count++] = candidate;
        else
            enqueue(contest, candidate);
    }
    return count;
}

/* It keeps its value if the op has no such input. */
static bool take_setting(struct op_call *call, size_t input, const char *what, float *setting) {
    double value = *setting;
    const bool ok =
        input >= call->input_count || call_real(call, call->inputs[input], what, &value);
    *setting = (float)value;
    return ok;
}

/* `settings` is the input that has the threshold of overlap. */
static bool open_contest(struct op_call *call, struct contest *contest, size_t settings) {
    const struct ndarray *boxes = call_cast(call, call->inputs[0], DTYPE(FLOAT32));
    const struct ndarray *scores = call_cast(call, call->inputs[1], DTYPE(FLOAT32));
    contest->most_overlap = attr_float(call, "iou_threshold", 0.5f);
    contest->least_score = -HUGE_VALF;
    if (!boxes || !scores ||
        !call_integer(call, call->inputs[2], "the number of boxes", &contest->most) ||
        !take_setting(call, settings, "the threshold of overlap", &contest->most_overlap) ||
        !take_setting(call, settings + 1, "the threshold of score", &contest->least_score) ||
        !take_setting(call, settings + 2, "sigma", &contest->softness) ||
        !REQUIRE(call, contest->most_overlap >= 0 && contest->most_overlap <= 1,
                 "the threshold of overlap must be from 0 to 1") ||
        !REQUIRE(call, contest->most >= 0 && contest->softness >= 0,
                 "neither the number of boxes nor sigma can be negative"))
        return false;
    contest->boxes = boxes->data;
    contest->scores = scores->data;
    contest->queue = call_scratch(call, contest->count, sizeof *contest->queue);
    return contest->queue != NULL;
}

bool image_suppress(struct op_call *call) {
    const struct ndarray *boxes = call->inputs[0], *given = call->inputs[1];
    const int version = call->op->form;
    struct contest contest = {.count = given->size, .box_step = 4, .score_step = 1};
    if (!REQUIRE(call,
                 given->rank == 1 && boxes->rank == 2 && boxes->dims[0] == given->size &&
                     boxes->dims[1] == 4,
                 "it needs a vector of scores, and 4 coordinates for each") ||
        !open_contest(call, &contest, 3))
        return false;
    struct candidate *chosen = call_scratch(call, contest.count, sizeof *chosen);
    if (!chosen)
        return false;
    const int64_t count = choose(&contest, 0, chosen);
    const int64_t size = attr_bool(call, "pad_to_max_output_size", false) ? contest.most : count;
    struct ndarray *indices = call_zeros(call, DTYPE(INT32), 1, &size);
    struct ndarray *scores = call_zeros(call, DTYPE(FLOAT32), 1, &size);
    if (!indices || !scores)
        return false;
    for (int64_t i = 0; i < count; i++) {
        ((int32_t *)indices->data)[i] = (int32_t)chosen[i].box;
        ((float *)scores->data)[i] = chosen[i].score;
    }
    return call_return(call, 0, indices) &&
           (version < 5 || call_return_as(call, 1, scores, given->dtype)) &&
           (version < 4 || call_return(call, call->output_count - 1,
                                       call_from_integer(call, DTYPE(INT32), count)));
}

static int compare_candidates(const void *a, const void *b) {
    return precedes(b, a) - precedes(a, b);
}

/* Fills in one image's part of the outputs. `whole` is at the first image. */
static void choose_in_image(struct op_call *call, const struct contest *whole, int64_t image,
                            bool clips, struct candidate *chosen) {
    const float *boxes = whole->boxes + image * whole->count * whole->box_step;
    const int64_t label_step = whole->box_step > 4 ? 4 : 0, room = call->outputs[1]->dims[1];
    struct contest contest = *whole;
    int64_t count = 0;
    for (int64_t label = 0; label < whole->score_step; label++) {
        contest.boxes = boxes + label * label_step;
        contest.scores = whole->scores + image * whole->count * whole->score_step + label;
        count += choose(&contest, label, chosen + count);
    }
    qsort(chosen, (size_t)count, sizeof *chosen, compare_candidates);
    count = MIN(count, room);
    for (int64_t i = 0, at = image * room; i < count; i++, at++) {
        const float *box = boxes + chosen[i].box * whole->box_step + chosen[i].label * label_step;
        for (int j = 0; j < 4; j++)
            ((float *)call->outputs[0]->data)[4 * at + j] = clips ? MAX(MIN(box[j], 1), 0) : box[j];
        ((float *)call->outputs[1]->data)[at] = chosen[i].score;
        ((float *)call->outputs[2]->data)[at] = (float)chosen[i].label;
    }
    ((int32_t *)call->outputs[3]->data)[image] = (int32_t)count;
}

bool image_suppress_by_class(struct op_call *call) {
    const struct ndarray *boxes = call->inputs[0], *scores = call->inputs[1];
    const int64_t *dims = scores->dims;
    int64_t room;
    if (!REQUIRE(
            call,
            boxes->rank == 4 && scores->rank == 3 && boxes->dims[0] == dims[0] &&
                boxes->dims[1] == dims[1] && boxes->dims[3] == 4 &&
                (boxes->dims[2] == 1 || boxes->dims[2] == dims[2]),
            "it needs scores [batch, boxes, classes] and boxes [batch, boxes, 1 or classes, 4]"))
        return false;
    struct contest contest = {
        .count = dims[1], .box_step = 4 * boxes->dims[2], .score_step = dims[2]};
    if (!open_contest(call, &contest, 4) ||
        !call_integer(call, call->inputs[3], "the total of boxes", &room) ||
        !REQUIRE(call, room > 0 && contest.most > 0, "the numbers of boxes must be positive"))
        return false;
    if (attr_bool(call, "pad_per_class", false) && dims[2] <= room / contest.most)
        room = contest.most * dims[2];
    const int64_t shape[] = {dims[0], room, 4};
    struct candidate *chosen =
        call_scratch(call, MIN(contest.most, dims[1]) * dims[2], sizeof *chosen);
    if (!chosen || !call_return(call, 0, call_zeros(call, DTYPE(FLOAT32), 3, shape)) ||
        !call_return(call, 1, call_zeros(call, DTYPE(FLOAT32), 2, shape)) ||
        !call_return(call, 2, call_zeros(call, DTYPE(FLOAT32), 2, shape)) ||
        !call_return(call, 3, call_zeros(call, DTYPE(INT32), 1, shape)))
        return false;
    const bool clips = attr_bool(call, "clip_boxes", true);
    for (int64_t image = 0; scores->size && image < dims[0]; image++)
        choose_in_image(call, &contest, image, clips, chosen);
    return true;
}
