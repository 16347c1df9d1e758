/* Fills in the manual page or the completion script from the tables of commands and options. It runs during the
 * build, as a filter: a line that is a marker is replaced by its text. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "cli/options.h"

static void put_roff(const char *start, const char *text, const char *end)
{
    printf("%s", start);
    for (; *text; text++)
        printf("%s%c", *text == '-' ? "\\" : "", *text);
    printf("%s\n", end);
}

static void put_commands(void)
{
    for (const gs_command_row *row = gs_command_table; row->usage; row++) {
        put_roff(".TP\n\\fB", row->usage, "\\fR");
        put_roff("\\&", row->help, "");
    }
}

static void put_options(void)
{
    for (const gs_option *option = gs_option_table; option->name; option++) {
        gs_text form = {0};
        gs_append_option_form(&form, option);
        put_roff(".TP\n\\fB", form.failed ? option->name : form.bytes, "\\fR");
        put_roff("\\&", option->help, "");
        gs_text_release(&form);
    }
}

static void put_command_names(void)
{
    for (const gs_command_row *row = gs_command_table; row->usage; row++)
        if (row->name)
            printf("%s\n", row->name);
}

static void put_option_rows(void)
{
    for (const gs_option *option = gs_option_table; option->name; option++) {
        for (const gs_command_row *row = gs_command_table; row->usage; row++)
            if (option->commands & row->command)
                printf(",%s", row->name ? row->name : "run");
        const char *value = option->type == GS_OPTION_FLAG || option->type == GS_OPTION_OPTIONAL ? "-"
                            : option->type == GS_OPTION_CHOICE                                   ? option->value
                                                                                                 : "?";
        printf(", --%s %s\n", option->name, value);
        if (option->letter)
            printf(", -%c %s\n", option->letter, value);
    }
}

int main(void)
{
    static const struct {
        const char *line;
        void (*put)(void);
    } markers[] = {{"@COMMANDS@\n", put_commands},
                   {"@OPTIONS@\n", put_options},
                   {"@COMMAND_NAMES@\n", put_command_names},
                   {"@OPTION_ROWS@\n", put_option_rows}};
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        size_t i = 0;
        while (i < GS_COUNT_OF(markers) && strcmp(line, markers[i].line) != 0)
            i++;
        if (i < GS_COUNT_OF(markers))
            markers[i].put();
        else
            printf("%s", line);
    }
    free(line);
    return ferror(stdin) || fclose(stdout) != 0;
}
