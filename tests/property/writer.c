#include "writer.h"

#include <stdio.h>
#include <string.h>

enum { MAX_INSTRUCTION_BYTES = 256 };

#define FORMAT_INTO(text)                                                                                              \
    char text[MAX_INSTRUCTION_BYTES];                                                                                  \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    (void)vsnprintf(text, sizeof text, format, arguments);                                                             \
    va_end(arguments)

const char *words(writer *w, const char *format, ...)
{
    FORMAT_INTO(text);
    return gs_arena_strndup(&w->arena, text, strlen(text));
}

void put(writer *w, const char *format, ...)
{
    FORMAT_INTO(text);
    gs_text_printf(w->out, "\t%s;\n", text);
}

reg new_register(writer *w, int bits)
{
    return words(w, "%%%c%u", bits == 1 ? 'p' : bits <= 16 ? 'h' : bits == 32 ? 'r' : 'd', w->name_count++);
}

reg compute(writer *w, int bits, const char *format, ...)
{
    FORMAT_INTO(text);
    int opcode_length = (int)strcspn(text, " ");
    reg result = new_register(w, bits);
    put(w, "%.*s %s,%s", opcode_length, text, result, text + opcode_length);
    return result;
}

const char *new_label(writer *w)
{
    return words(w, "$L%u", w->name_count++);
}

void put_label(writer *w, const char *label)
{
    gs_text_printf(w->out, "%s:\n", label);
}

void next_line(writer *w)
{
    gs_text_printf(w->out, "\t.loc 1 %u 1\n", ++w->line);
}

void remember_number(writer *w, reg number)
{
    if (w->known.number_count < MAX_IN_SCOPE)
        w->known.numbers[w->known.number_count++] = number;
}

void remember_pointer(writer *w, pointer value)
{
    if (w->known.pointer_count < MAX_IN_SCOPE)
        w->known.pointers[w->known.pointer_count++] = value;
}
