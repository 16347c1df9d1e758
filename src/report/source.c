#include "report/source.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/fields.h"
#include "report/system_code.h"

enum { QUOTED_BYTES = 200, LONGEST_CHARACTER_BYTES = 4 };

int gs_open_regular_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool skip_lines(FILE *file, unsigned count)
{
    while (count) {
        int byte = getc_unlocked(file);
        if (byte == EOF)
            return false;
        count -= byte == '\n';
    }
    return true;
}

static void quote_next_line(json_t *frame, FILE *file)
{
    char quoted[QUOTED_BYTES + LONGEST_CHARACTER_BYTES + sizeof "..."] = "";
    size_t length = 0;
    for (int byte = getc_unlocked(file); byte != EOF && byte != '\n'; byte = getc_unlocked(file)) {
        bool inside_character = (byte & 0xc0) == 0x80;
        if (length >= QUOTED_BYTES + (inside_character ? LONGEST_CHARACTER_BYTES : 0)) {
            memcpy(quoted + length, "...", sizeof "...");
            break;
        }
        quoted[length++] = (char)(byte == '\t' ? ' ' : byte);
    }
    for (length = strlen(quoted); length && isspace((unsigned char)quoted[length - 1]); length--)
        quoted[length - 1] = '\0';
    gs_set_string(frame, "source", quoted);
}

static void quote_line(json_t *frame, const char *path, unsigned line)
{
    int descriptor = gs_open_regular_file(path);
    if (descriptor < 0)
        return;
    FILE *file = fdopen(descriptor, "r");
    if (!file) {
        close(descriptor);
        return;
    }
    if (skip_lines(file, line - 1))
        quote_next_line(frame, file);
    (void)fclose(file);
}

static void quote_text(json_t *frame, const char *text)
{
    FILE *file = *text ? fmemopen((void *)text, strlen(text), "r") : NULL;
    if (!file)
        return;
    quote_next_line(frame, file);
    (void)fclose(file);
}

void gs_set_source_place(json_t *frame, const char *path, unsigned line, unsigned column, const char *text)
{
    if (!path || !*path)
        return;
    gs_set_string(frame, "file", path);
    gs_set_nonzero(frame, "line", line);
    gs_set_nonzero(frame, "column", column);
    if (text)
        quote_text(frame, text);
    else if (gs_is_system_source(path))
        gs_set_flag(frame, "system", true);
    else if (line)
        quote_line(frame, path, line);
}
