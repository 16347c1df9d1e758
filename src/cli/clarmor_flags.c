/* clARMOR's launcher uses Python's argparse, so scripts may rely on its forms: joined letters (-elx3), abbreviated
 * names (--exit), negative numbers as values, and flags after the command. */
#include "cli/clarmor_flags.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    gs_clarmor_flags *flags;
    char **next;
    bool command_ended; /* a flag has come after it */
    gs_problem *problem;
} parser;

static bool set_number(const parser *in, const char *name, const char *value, int lowest, int highest, int *field)
{
    char *end = NULL;
    long long number = strtoll(value, &end, 0);
    if (end == value || *end || number < lowest || number > highest)
        return gs_fail(in->problem, "%s takes a number from %d to %d, not '%s'", name, lowest, highest, value);
    *field = (int)number;
    return true;
}

static bool add_command_word(const parser *in, const char *word)
{
    if (in->command_ended)
        return gs_fail(in->problem, "a flag splits the command before '%s'; put -- before the whole command", word);
    gs_text *command = &in->flags->command;
    gs_text_printf(command, "%s%s", command->length ? " " : "", word);
    return true;
}

static void note_ignored(gs_text *ignored, const char *name)
{
    if (!ignored->bytes || !strstr(ignored->bytes, name))
        gs_text_printf(ignored, "%s%s", ignored->length ? ", " : "", name);
}

/* `name` is that of the flag or of its variable, whichever the user gave. */
static bool set_value(const parser *in, const gs_clarmor_flag *flag, const char *name, const char *value)
{
    void *field = (char *)in->flags + flag->field;
    if (flag->type == GS_CLARMOR_STRING) {
        *(const char **)field = value;
        return true;
    }
    /* Scripts pass "$UNSET" for no choice. */
    if (!*value)
        return true;
    switch (flag->type) {
    case GS_CLARMOR_SWITCH:
        return set_number(in, name, value, 0, INT_MAX, field);
    case GS_CLARMOR_DEVICE:
        return set_number(in, name, value, 0, 2, field);
    case GS_CLARMOR_EXIT_CODE:
        in->flags->has_exit_code = true;
        return set_number(in, name, value, -UCHAR_MAX, UCHAR_MAX, field);
    case GS_CLARMOR_COMMAND:
        return add_command_word(in, value);
    default:
        note_ignored(&in->flags->ignored, name);
        return true;
    }
}

static const gs_clarmor_flag *find_letter(char letter)
{
    for (size_t row = 0; row < gs_clarmor_table_rows; row++)
        if (gs_clarmor_table[row].letter == letter)
            return &gs_clarmor_table[row];
    return NULL;
}

static const gs_clarmor_flag *find_name(const char *word, int length, gs_problem *problem)
{
    const gs_clarmor_flag *found = NULL;
    const gs_clarmor_flag *rival = NULL;
    for (size_t row = 0; row < gs_clarmor_table_rows; row++) {
        const gs_clarmor_flag *flag = &gs_clarmor_table[row];
        if (!flag->name || strncmp(flag->name, word, (size_t)length) != 0)
            continue;
        if (!flag->name[length])
            return flag;
        rival = found;
        found = flag;
    }
    if (!found)
        gs_fail(problem, "unknown flag '%.*s'; if it is the command's, put -- before the command", length, word);
    else if (rival)
        gs_fail(problem, "'%.*s' could be %s or %s", length, word, rival->name, found->name);
    return rival ? NULL : found;
}

static bool is_flag(const char *word)
{
    if (word[0] != '-' || !word[1] || isdigit((unsigned char)word[1]))
        return false;
    return find_letter(word[1]) || !memchr(word, ' ', strcspn(word, "="));
}

/* `attached` is a value in the flag's own word, or NULL. */
static bool take_value(parser *in, const gs_clarmor_flag *flag, const char *attached)
{
    if (!flag->value)
        return attached ? gs_fail(in->problem, "%s takes no value", flag->name) : set_value(in, flag, flag->name, "1");
    if (!attached && (!*in->next || is_flag(*in->next)))
        return gs_fail(in->problem, "%s needs a value: %s", flag->name, flag->value);
    return set_value(in, flag, flag->name, attached ? attached : *in->next++);
}

static bool take_name(parser *in, const char *word)
{
    size_t length = strcspn(word, "=");
    const gs_clarmor_flag *flag = find_name(word, (int)length, in->problem);
    return flag && take_value(in, flag, word[length] ? word + length + 1 : NULL);
}

static bool take_letters(parser *in, const char *word)
{
    for (const char *letter = word + 1; *letter; letter++) {
        const gs_clarmor_flag *flag = find_letter(*letter);
        if (!flag)
            return gs_fail(in->problem, "unknown flag in '%s'; if it is the command's, put -- before the command",
                           word);
        if (letter[1] == '=')
            return take_value(in, flag, letter + 2);
        if (flag->value)
            return take_value(in, flag, letter[1] ? letter + 1 : NULL);
        if (!take_value(in, flag, NULL))
            return false;
    }
    return true;
}

static bool parse_variables(const parser *in)
{
    for (size_t row = 0; row < gs_clarmor_table_rows; row++) {
        const gs_clarmor_flag *flag = &gs_clarmor_table[row];
        const char *value = flag->variable ? getenv(flag->variable) : NULL;
        if (value && !set_value(in, flag, flag->variable, value))
            return false;
    }
    return true;
}

bool gs_clarmor_parse(gs_clarmor_flags *flags, char **arguments, gs_problem *problem)
{
    parser in = {.flags = flags, .next = arguments, .problem = problem};
    bool parsed = parse_variables(&in);
    for (bool flags_ended = false; parsed && *in.next;) {
        const char *word = *in.next++;
        if (flags_ended || !is_flag(word)) {
            parsed = add_command_word(&in, word);
        } else if (strcmp(word, "--") == 0) {
            flags_ended = true;
        } else {
            in.command_ended = flags->command.length > 0;
            parsed = word[1] == '-' ? take_name(&in, word) : take_letters(&in, word);
        }
    }
    return parsed && (!flags->command.failed || gs_fail(problem, "out of memory"));
}

void gs_clarmor_release(gs_clarmor_flags *flags)
{
    gs_text_release(&flags->command);
    gs_text_release(&flags->ignored);
}
