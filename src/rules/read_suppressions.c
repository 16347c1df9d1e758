#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "rules/function_names.h"
#include "rules/rules.h"
#include "rules/suppressions.h"

enum { MAX_VALUE_BYTES = 32768, MAX_DIGITS = 9, QUOTED_BYTES = 60 };

static const char *const key_names[GS_SUPPRESSION_KEY_COUNT] = {
    [GS_BY_KIND] = "kind",       [GS_BY_ACCESS] = "access",     [GS_BY_KERNEL] = "kernel",
    [GS_BY_CALL] = "call",       [GS_BY_FUNCTION] = "function", [GS_BY_FILE] = "file",
    [GS_BY_LINE] = "line",       [GS_BY_PTX_LINE] = "ptx_line", [GS_BY_CODE_OFFSET] = "code_offset",
    [GS_BY_OPERAND] = "operand",
};

/* Byte-order marks, no-break spaces and zero-width spaces come with text that was joined or pasted. */
static size_t blank_length(const char *next)
{
    static const char *const blanks[] = {" ", "\t", "\f", "\xef\xbb\xbf", "\xc2\xa0", "\xe2\x80\x8b", NULL};
    for (const char *const *blank = blanks; *blank; blank++)
        if (strncmp(next, *blank, strlen(*blank)) == 0)
            return strlen(*blank);
    return 0;
}

static const char *skip_blanks(const char *next)
{
    while (blank_length(next))
        next += blank_length(next);
    return next;
}

static bool ends_word(const char *next)
{
    return !*next || blank_length(next);
}

static bool take_key(const char **next, gs_suppression_key *key, gs_problem *problem)
{
    const char *start = *next;
    size_t length = 0;
    while (!ends_word(start + length) && start[length] != '=')
        length++;
    int shown = length < QUOTED_BYTES ? (int)length : QUOTED_BYTES;
    *next = skip_blanks(start + length);
    if (**next != '=')
        return gs_fail(problem, "'%.*s' is not KEY=VALUE; a value with spaces needs quotes", shown, start);
    *next = skip_blanks(*next + 1);
    for (*key = 0; *key < GS_SUPPRESSION_KEY_COUNT; ++*key)
        if (strlen(key_names[*key]) == length && strncasecmp(key_names[*key], start, length) == 0)
            return true;
    return gs_fail(problem,
                   "'%.*s' is not one of kind, access, kernel, call, operand, function, file, line, ptx_line and "
                   "code_offset",
                   shown, start);
}

static bool take_value(const char **next, const char *key, gs_bytes *value, gs_problem *problem)
{
    const char *start = *next;
    if (*start == '"' || *start == '\'') {
        const char *end = strchr(start + 1, *start);
        if (!end)
            return gs_fail(problem, "a quote is not closed");
        *value = (gs_bytes){start + 1, (size_t)(end - start - 1)};
        *next = end + 1;
    } else {
        while (!ends_word(*next) && **next != '=')
            ++*next;
        *value = (gs_bytes){start, (size_t)(*next - start)};
        if (*skip_blanks(*next) == '=' || *start == '#')
            return gs_fail(problem, "%s needs a value, in quotes if it has = or #", key);
        if (value->length && strchr(",;", start[value->length - 1]))
            return gs_fail(problem, "only spaces may stand between the parts, and a value with spaces needs quotes");
    }
    if (value->length > MAX_VALUE_BYTES)
        return gs_fail(problem, "the value of %s is longer than %d bytes", key, MAX_VALUE_BYTES);
    return value->length || gs_fail(problem, "%s needs a value", key);
}

static bool check_word(gs_suppression_key key, char *word, gs_problem *problem)
{
    for (char *letter = word; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    gs_text choices = {0};
    bool is_known = strcmp(word, "*") == 0;
    unsigned first = key == GS_BY_KIND ? 0 : GS_ACCESS_READ;
    for (unsigned i = first; i < (key == GS_BY_KIND ? GS_ERROR_KIND_COUNT : GS_ACCESS_ATOMIC + 1); i++) {
        const char *name = key == GS_BY_KIND ? gs_kind_name((gs_error_kind)i) : gs_access_name((gs_access)i);
        is_known |= strcmp(word, name) == 0;
        gs_text_printf(&choices, "%s%s", i > first ? "|" : "", name);
    }
    if (!is_known)
        gs_fail(problem, "%s takes %s, not '%.*s'", key_names[key], choices.failed ? "" : choices.bytes, QUOTED_BYTES,
                word);
    gs_text_release(&choices);
    return is_known;
}

static bool check_number(gs_suppression_key key, const char *word, gs_problem *problem)
{
    size_t digits = strspn(word, "0123456789");
    return (!word[digits] && digits <= MAX_DIGITS && strtoul(word, NULL, 10)) ||
           gs_fail(problem, "%s takes a number from 1, not '%.*s'", key_names[key], QUOTED_BYTES, word);
}

static bool check_offset(const char *word, gs_problem *problem)
{
    size_t digits = strncmp(word, "0x", 2) == 0 ? strspn(word + 2, "0123456789abcdefABCDEF") : 0;
    return (digits && digits <= 2 * sizeof(uint32_t) && !word[2 + digits]) ||
           gs_fail(problem, "code_offset takes a number such as 0x1a0, not '%.*s'", QUOTED_BYTES, word);
}

static bool set_value(gs_suppression *suppression, gs_suppression_key key, gs_bytes value, gs_problem *problem)
{
    if (suppression->wanted[key])
        return gs_fail(problem, "%s is given twice; write one suppression a line", key_names[key]);
    char *text = strndup(value.start, value.length);
    if (text && (key == GS_BY_KERNEL || key == GS_BY_FUNCTION)) {
        char *mangled = text;
        text = gs_demangle(mangled);
        free(mangled);
    }
    suppression->wanted[key] = text;
    if (!text)
        return gs_fail(problem, "out of memory");
    if (key == GS_BY_KIND || key == GS_BY_ACCESS)
        return check_word(key, text, problem);
    if (key == GS_BY_CODE_OFFSET)
        return check_offset(text, problem);
    return (key != GS_BY_LINE && key != GS_BY_PTX_LINE) || check_number(key, text, problem);
}

static bool read_parts(gs_suppression *suppression, const char *next, gs_problem *problem)
{
    for (; *next && *next != '#'; next = skip_blanks(next)) {
        gs_suppression_key key = GS_BY_KIND;
        gs_bytes value = {"", 0};
        if (!take_key(&next, &key, problem) || !take_value(&next, key_names[key], &value, problem) ||
            !set_value(suppression, key, value, problem))
            return false;
    }
    return true;
}

bool gs_suppressions_add(gs_suppressions *list, gs_suppression suppression, gs_problem *problem)
{
    if (list->count == GS_MAX_SUPPRESSIONS)
        return gs_fail(problem, "there are more than %d suppressions", GS_MAX_SUPPRESSIONS);
    if (!list->items && !(list->items = calloc(GS_MAX_SUPPRESSIONS, sizeof *list->items)))
        return gs_fail(problem, "out of memory");
    list->items[list->count++] = suppression;
    return true;
}

static bool read_line(gs_suppressions *list, gs_suppression empty, const char *line, gs_problem *problem)
{
    line = skip_blanks(line);
    return !*line || *line == '#' ||
           (gs_suppressions_add(list, empty, problem) && read_parts(&list->items[list->count - 1], line, problem));
}

bool gs_suppressions_read(gs_suppressions *list, const char *source, gs_bytes text, gs_problem *problem)
{
    if (!text.length)
        return true;
    if (memchr(text.start, '\0', text.length))
        return gs_fail(problem, "line 1: the file is in UTF-16, or is not text; save it as UTF-8");
    char *copy = strndup(text.start, text.length);
    if (!copy)
        return gs_fail(problem, "out of memory");
    bool is_read = true;
    char *line = copy;
    for (size_t number = 1; is_read && *line; number++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
        *end = '\0';
        gs_problem cause;
        is_read = read_line(list, (gs_suppression){.source = source, .line = number}, line, &cause) ||
                  gs_fail(problem, "line %zu: %s", number, cause.message);
        line = next;
    }
    free(copy);
    return is_read;
}

bool gs_suppressions_read_rules(gs_suppressions *list, gs_bytes rules)
{
    gs_problem problem;
    for (gs_bytes text; gs_message_next(&rules, GS_RULE_SUPPRESSIONS, &text);)
        if (!gs_suppressions_read(list, "", text, &problem))
            return false;
    return true;
}

void gs_suppressions_release(gs_suppressions *list)
{
    for (size_t i = 0; i < list->count; i++)
        for (size_t key = 0; key < GS_SUPPRESSION_KEY_COUNT; key++)
            free(list->items[i].wanted[key]);
    free(list->items);
    *list = (gs_suppressions){0};
}
