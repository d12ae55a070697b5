#include "run/prompt.h"

#include <ctype.h>
#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/report.h"

enum { HISTORY_LINES = 1000, MOST_CHOICES_SHOWN = 40 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static struct {
    EditLine *editor; /* NULL unless it is a terminal */
    History *history;
    word_source *words;
    void *context;
    char *line;
    size_t room;
} prompt;

static char *prompt_text(EditLine *editor) {
    static char text[] = "(tfdump) ";
    (void)editor;
    return text;
}

static bool is_typable(const char *word) {
    while (isgraph((unsigned char)*word))
        word++;
    return !*word;
}

/* The next word from `*number` on that could finish the one being typed. */
static const char *next_choice(const LineInfo *line, const char *start, size_t *number) {
    const char *word;
    while ((word = prompt.words(prompt.context, start == line->buffer, (*number)++)) &&
           (strncmp(word, start, (size_t)(line->cursor - start)) != 0 || !is_typable(word))) {
    }
    return word;
}

/* Adds what all the choices share, or else lists them. */
static unsigned char complete(EditLine *editor, int key) {
    const LineInfo *line = el_line(editor);
    const char *start = line->cursor;
    (void)key;
    while (start > line->buffer && start[-1] != ' ')
        start--;
    size_t number = 0, typed = (size_t)(line->cursor - start), count = 1;
    const char *first = next_choice(line, start, &number), *word;
    if (!first)
        return CC_ERROR;
    size_t shared = strlen(first);
    for (; (word = next_choice(line, start, &number)); count++) {
        while (strncmp(first, word, shared) != 0)
            shared--;
    }
    if (shared > typed) {
        char rest[MAX_NAME_SIZE + 1];
        snprintf(rest, sizeof rest, "%.*s", (int)(shared - typed), first + typed);
        return el_insertstr(editor, rest) == 0 ? CC_REFRESH : CC_ERROR;
    }
    number = 0;
    for (size_t i = 0; i < count && i < MOST_CHOICES_SHOWN; i++)
        fprintf(stderr, "\n%s", next_choice(line, start, &number));
    fputs(count > MOST_CHOICES_SHOWN ? "\n...\n" : "\n", stderr);
    return CC_REDISPLAY;
}

bool prompt_open(word_source *words, void *context) {
    HistEvent event;
    if (!isatty(STDIN_FILENO))
        return false;
    prompt.words = words;
    prompt.context = context;
    setlocale(LC_CTYPE, "C.UTF-8"); /* or the editor drops what is not ASCII */
    prompt.editor = el_init("tfdump-run", stdin, stderr, stderr);
    prompt.history = history_init();
    if (!prompt.editor || !prompt.history)
        die("out of memory");
    history(prompt.history, &event, H_SETSIZE, HISTORY_LINES);
    el_set(prompt.editor, EL_HIST, history, prompt.history);
    el_set(prompt.editor, EL_PROMPT, prompt_text);
    el_set(prompt.editor, EL_EDITOR, "emacs");
    el_set(prompt.editor, EL_SIGNAL, 1);
    /* el_set would leak its copies of these texts. */
    el_wset(prompt.editor, EL_ADDFN, L"complete", L"Complete a name", complete);
    el_set(prompt.editor, EL_BIND, "^I", "complete", NULL);
    return true;
}

/* An interrupt drops the line. */
static bool edit_line(void) {
    HistEvent event;
    int size;
    const char *line = el_gets(prompt.editor, &size);
    const bool is_interrupted = size < 0 && errno == EINTR;
    if (!line)
        putc('\n', stderr);
    if (!line && !is_interrupted)
        return false;
    free(prompt.line);
    prompt.line = strdup(line ? line : "");
    if (!prompt.line)
        die("out of memory");
    if (size > 1)
        history(prompt.history, &event, H_ENTER, line);
    return true;
}

static bool read_line(void) {
    if (getline(&prompt.line, &prompt.room, stdin) >= 0)
        return true;
    if (!feof(stdin) && errno != EINTR && errno != EBADF)
        trouble("standard input: %s", strerror(errno));
    return false;
}

char *prompt_read(void) {
    fflush(stdout);
    check_output();
    if (!(prompt.editor ? edit_line : read_line)())
        return NULL;
    char *start = prompt.line + (starts_with(prompt.line, BYTE_ORDER_MARK) ? 3 : 0);
    char *end = strchr(start, '\0');
    while (end > start && isspace((unsigned char)end[-1]))
        *--end = '\0';
    return start + strspn(start, " \t");
}

void prompt_close(void) {
    if (prompt.editor) {
        el_end(prompt.editor);
        history_end(prompt.history);
    }
    free(prompt.line);
}
