#include "report/demangle.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "report/fields.h"

enum { READABLE_NAME_BYTES = 120 };

char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

json_t *gs_demangled_value(const char *name)
{
    if (!name || !*name)
        return NULL;
    /* Without this test, a C function named "f" would be read as the type "float". */
    int status = 0;
    char *demangled = strncmp(name, "_Z", 2) == 0 ? __cxa_demangle(name, NULL, NULL, &status) : NULL;
    json_t *value = gs_string_value(demangled ? demangled : name);
    free(demangled);
    return value;
}

static bool is_identifier_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

gs_identifier gs_function_identifier(const char *function)
{
    static const char anonymous[] = "(anonymous namespace)";
    gs_identifier last = {.start = function};
    size_t template_depth = 0;
    for (const char *next = function; *next; next++) {
        if (*next == '<') {
            template_depth++;
        } else if (template_depth) {
            template_depth -= *next == '>';
        } else if (strncmp(next, anonymous, strlen(anonymous)) == 0) {
            next += strlen(anonymous) - 1;
        } else if (*next == '(') {
            break;
        } else if (is_identifier_byte(*next)) {
            if (next != last.start + last.length)
                last = (gs_identifier){.start = next};
            last.length++;
        }
    }
    return last;
}

void gs_append_short_name(gs_text *out, const char *function)
{
    if (strlen(function) <= READABLE_NAME_BYTES || strstr(function, "operator<")) {
        gs_text_puts(out, function);
        return;
    }
    size_t depth = 0;
    for (const char *next = function; *next; next++) {
        if (*next == '<' && depth++ == 0)
            gs_text_puts(out, "<...");
        else if (*next == '>' && depth)
            depth--;
        if (!depth)
            gs_text_append(out, next, 1);
    }
}
