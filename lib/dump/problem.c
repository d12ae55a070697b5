#include "dump/problem.h"

#include "tensor/tensor.h"

struct problem *problem_new(struct arena *arena, struct error *error, enum severity severity,
                            const char *kind, const char *file, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(arena, error, format, arguments);
    va_end(arguments);
    struct problem *problem = message ? ARENA_NEW(arena, struct problem, error) : NULL;
    if (problem)
        *problem = (struct problem){severity, kind, file, NULL, UNKNOWN, message};
    return problem;
}

struct problem *problem_from_error(struct arena *arena, const char *file, struct error *error) {
    static const char *const kinds[] = {
        [FAULT_TORN] = "torn",
        [FAULT_CHECKSUM] = "checksum",
        [FAULT_MALFORMED] = "malformed",
        [FAULT_MISSING] = "missing_file",
        [FAULT_UNREADABLE] = "unreadable",
    };
    if (error->fault == FAULT_FATAL)
        return NULL;
    return problem_new(arena, error, SEVERITY_DAMAGE, kinds[error->fault], file, "%s", error->text);
}

struct problem *problem_copy(struct arena *arena, const struct problem *problem,
                             struct error *error) {
    const char *file = problem->file ? arena_string(arena, problem->file, error) : NULL;
    if (problem->file && !file)
        return NULL;
    struct problem *copy =
        problem_new(arena, error, problem->severity, problem->kind, file, "%s", problem->message);
    if (copy) {
        copy->node = problem->node; /* names last as long as the dump */
        copy->step = problem->step;
    }
    return copy;
}
