#include "cli/options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/report.h"
#include "tfdump.h"

enum { MAX_FLAGS = 64, FIRST_CODE = 256, OPERAND = 1, HELP_COLUMN = 28 };

static const struct command *current;

void usage_error(const char *format, ...) {
    char text[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    die("%s; see '%s --help'", text, current->name);
}

bool take_switch(const struct flag *flag, const char *argument, struct error *error) {
    (void)argument, (void)error;
    *(bool *)flag->target = true;
    return true;
}

bool take_text(const struct flag *flag, const char *argument, struct error *error) {
    *(const char **)flag->target = argument;
    return *argument || FAIL(error, FAULT_FATAL, "%s is empty", flag->argument);
}

bool take_word(const struct flag *flag, const char *argument, struct error *error) {
    struct words *words = flag->target;
    return ARRAY_PUSH(words->list, argument, error);
}

bool take_count(const struct flag *flag, const char *argument, struct error *error) {
    return parse_digits(argument, argument + strlen(argument), flag->target) ||
           FAIL(error, FAULT_FATAL, "'%s' is not a whole number", argument);
}

bool take_positive(const struct flag *flag, const char *argument, struct error *error) {
    return take_count(flag, argument, error) &&
           (*(int64_t *)flag->target > 0 || FAIL(error, FAULT_FATAL, "it must be at least 1"));
}

bool take_size(const struct flag *flag, const char *argument, struct error *error) {
    static const char units[] = "KMGT";
    static const char *const endings[] = {"", "B", "iB", NULL};
    const char *end = argument + strspn(argument, "0123456789");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    const int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    int64_t count;
    if (!parse_digits(argument, end, &count) || !is_one_of(end + (unit != NULL), endings) ||
        !count || count > INT64_MAX >> shift)
        return FAIL(error, FAULT_FATAL, "'%s' is not a size like 4096, 500M or 20G", argument);
    *(uint64_t *)flag->target = (uint64_t)count << shift;
    return true;
}

bool take_choice(const struct flag *flag, const char *argument, struct error *error) {
    const char *choice = flag->argument;
    for (int place = 0; *choice; place++) {
        const size_t size = strcspn(choice, "|");
        if (strlen(argument) == size && memcmp(argument, choice, size) == 0) {
            *(int *)flag->target = place;
            return true;
        }
        choice += size + (choice[size] == '|');
    }
    return FAIL(error, FAULT_FATAL, "'%s' is not one of %s", argument, flag->argument);
}

/* As in ls and grep, a bare --color is --color=always, so it takes the next word only if that fits.
 */
static bool is_optional(const struct flag *flag) {
    return text_is(flag->name, "color");
}

static bool take_optional(const struct flag *flag, const char *next_word, struct error *error) {
    if (next_word && flag->take(flag, next_word, error)) {
        optind++;
        return true;
    }
    return flag->take(flag, "always", error);
}

static bool show_help(const struct flag *flag, const char *argument, struct error *error);

static bool show_version(const struct flag *flag, const char *argument, struct error *error) {
    (void)flag, (void)argument, (void)error;
    printf("%s %s\n", current->name, tfdump_version());
    exit(finish(true));
}

static const struct flag general_flags[] = {
    {"help", 'h', NULL, "show this help", show_help, NULL},
    {"version", 0, NULL, "show the version", show_version, NULL},
    {0},
};

static void print_group(const char *title, const struct flag *flags) {
    printf("\n%s:\n", title);
    for (const struct flag *flag = flags; flag->name; flag++) {
        int width = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
        width += printf("--%s%s%s", flag->name, flag->argument ? " " : "",
                        flag->argument ? flag->argument : "");
        if (width + 2 > HELP_COLUMN) {
            putchar('\n');
            width = 0;
        }
        printf("%*s%s\n", HELP_COLUMN - width, "", flag->help);
    }
}

static bool show_help(const struct flag *flag, const char *argument, struct error *error) {
    (void)flag, (void)argument, (void)error;
    printf("Usage: %s [OPTION]... %s\n%s\n", current->name, current->operands, current->about);
    for (const struct flag_group *group = current->groups; group->title; group++)
        print_group(group->title, group->flags);
    print_group("General", general_flags);
    printf("\nExamples:\n%s\nSee %s(1) and tfdump(7).\n", current->examples, current->name);
    exit(finish(true));
}

struct parser {
    const struct flag *flags[MAX_FLAGS];
    size_t count;
    struct option long_options[MAX_FLAGS + 1];
    char letters[2 * MAX_FLAGS + 3];
};

static void add_flags(struct parser *parser, const struct flag *flags) {
    for (const struct flag *flag = flags; flag->name && parser->count < MAX_FLAGS; flag++) {
        const int takes = !flag->argument     ? no_argument
                          : is_optional(flag) ? optional_argument
                                              : required_argument;
        parser->long_options[parser->count] =
            (struct option){flag->name, takes, NULL, FIRST_CODE + (int)parser->count};
        parser->flags[parser->count++] = flag;
        char *end = parser->letters + strlen(parser->letters);
        end[0] = flag->letter;
        end[1] = flag->letter && flag->argument ? ':' : '\0';
    }
}

/* What the completion scripts read: name, letter, argument and help, with "-" for none. */
static _Noreturn void list_flags(const struct parser *parser) {
    for (size_t i = 0; i < parser->count; i++) {
        const struct flag *flag = parser->flags[i];
        printf("%s\t%c\t%s\t%s\n", flag->name, flag->letter ? flag->letter : '-',
               flag->argument ? flag->argument : "-", flag->help);
    }
    exit(finish(true));
}

static const struct flag *flag_of(const struct parser *parser, int code) {
    for (size_t i = 0; code && i < parser->count; i++) {
        if (code == parser->flags[i]->letter || code == FIRST_CODE + (int)i)
            return parser->flags[i];
    }
    return NULL;
}

static _Noreturn void refuse_option(const struct parser *parser, const char *word) {
    const struct flag *flag = flag_of(parser, optopt);
    if (flag && flag->argument)
        usage_error("--%s needs an argument, %s", flag->name, flag->argument);
    if (flag)
        usage_error("--%s takes no argument", flag->name);
    if (optopt)
        usage_error("unknown option '-%c'", optopt);
    usage_error("unknown or ambiguous option '%s'", word);
}

void parse_command_line(const struct command *command, int argc, char **argv,
                        struct words *operands) {
    /* "-" yields operands in place, whatever POSIXLY_CORRECT says; ":" keeps getopt quiet. */
    struct parser parser = {.letters = "-:"};
    struct error error;
    current = command;
    report_start(command->name);
    for (const struct flag_group *group = command->groups; group->title; group++)
        add_flags(&parser, group->flags);
    add_flags(&parser, general_flags);
    if (argc == 2 && text_is(argv[1], "--list-options"))
        list_flags(&parser);

    for (int code;
         (code = getopt_long(argc, argv, parser.letters, parser.long_options, NULL)) != -1;) {
        const struct flag *flag = flag_of(&parser, code);
        if (code == OPERAND)
            require(ARRAY_PUSH(operands->list, optarg, &error), &error);
        else if (!flag)
            refuse_option(&parser, argv[optind - 1]);
        else if (is_optional(flag) && !optarg ? !take_optional(flag, argv[optind], &error)
                                              : !flag->take(flag, optarg, &error))
            die("--%s: %s", flag->name, error.text);
    }
    for (; optind < argc; optind++)
        require(ARRAY_PUSH(operands->list, argv[optind], &error), &error);
}
