#include "clc/macros.h"

#include <ctype.h>

#include "clc/protocol.h"

enum { MAX_QUESTIONS = 500 };

/* clang's operators become macros that paste: __has_builtin(f) gives a name that stands for the whole question. */
static const char *const operators[] = {"__has_builtin", "__has_attribute", "__has_feature", "__has_extension"};
#define PASTED "_gpusan_"

static const char *answer_for(const gs_clc_macros *macros, const char *name)
{
    return gs_string_map_get(&macros->answers, name, strlen(name));
}

void gs_clc_learn_macros(gs_clc_macros *macros, const char *answers)
{
    for (const char *end; (end = strchr(answers, '\n')); answers = end + 1) {
        size_t length = gs_clc_word_length(answers);
        gs_string_map_entry(&gs_clc_arena, &macros->answers, answers, length)->value =
            gs_clc_copy(answers + length, end - answers - length);
    }
}

const char *gs_clc_macro_value(const gs_clc_macros *macros, const char *name)
{
    const char *answer = answer_for(macros, name);
    return answer && *answer ? answer + 1 : NULL;
}

bool gs_clc_is_opaque(const gs_clc_macros *macros, const char *name)
{
    for (const char *next = gs_clc_macro_value(macros, name); next && *next;) {
        size_t length = gs_clc_word_length(next);
        if (length && !isdigit((unsigned char)*next))
            return true;
        next += length ? length : 1;
    }
    return false;
}

static bool is_among(const char *name, size_t length, const char *const *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strlen(list[i]) == length && memcmp(list[i], name, length) == 0)
            return true;
    return false;
}

void gs_clc_note_tested(gs_clc_macros *macros, const char *name, size_t length)
{
    static const char *const built_in[] = {"defined",     "__LINE__",         "__FILE__",      "__COUNTER__",
                                           "__VA_ARGS__", "_Pragma",          "__has_include", "__has_include_next",
                                           "__VA_OPT__",  "__INCLUDE_LEVEL__"};
    if (!length || isdigit((unsigned char)*name) || is_among(name, length, built_in, GS_COUNT_OF(built_in)) ||
        is_among(name, length, operators, GS_COUNT_OF(operators)))
        return;
    gs_string_map_item *entry = gs_string_map_entry(&gs_clc_arena, &macros->is_tested, name, length);
    if (!entry->value)
        *GS_CLC_PUSH(macros->tested) = entry->key;
    entry->value = macros;
}

/* Joins continued lines, and turns comments and literals into spaces. */
static const char *strip(const char *source)
{
    char *joined = GS_NEW(&gs_clc_arena, char, strlen(source) + 1);
    char *out = joined;
    while (*source) {
        size_t blanks = *source == '\\' ? strspn(source + 1, " \t\r") : 0;
        if (*source == '\\' && source[1 + blanks] == '\n')
            source += blanks + 2;
        else
            *out++ = *source++;
    }
    out = joined;
    for (const char *next = joined; *next;) {
        const char *start = next;
        if (gs_starts_with(next, "//")) {
            next += strcspn(next, "\n");
        } else if (gs_starts_with(next, "/*")) {
            next = strstr(next + 2, "*/");
            next = next ? next + 2 : strchr(start, '\0');
        } else if (*next == '"' || *next == '\'') {
            for (next++; *next && *next != *start && *next != '\n';)
                next += *next == '\\' && next[1] ? 2 : 1;
            next += *next == *start;
        }
        *out++ = (char)(next == start ? *next++ : ' ');
    }
    *out = '\0';
    return joined;
}

static void scan_directive(gs_clc_macros *macros, const char *next, const char *end)
{
    next += strspn(next, " \t");
    bool is_conditional = gs_starts_with(next, "if") || gs_starts_with(next, "elif");
    bool follows_defined = false;
    for (next += gs_clc_word_length(next); next < end;) {
        size_t length = gs_clc_word_length(next);
        if (length && (is_conditional || follows_defined))
            gs_clc_note_tested(macros, next, length);
        if (length)
            follows_defined = is_among(next, length, &(const char *){"defined"}, 1);
        next += length ? length : 1;
    }
}

void gs_clc_scan_conditionals(gs_clc_macros *macros, const char *source)
{
    for (const char *line = strip(source); *line;) {
        const char *end = line + strcspn(line, "\r\n");
        const char *mark = memchr(line, '#', end - line);
        if (mark)
            scan_directive(macros, mark + 1, end);
        line = end + (*end != '\0');
    }
}

const char *gs_clc_macro_directives(const gs_clc_macros *macros)
{
    gs_text text = {0};
    for (size_t i = 0; i < GS_COUNT_OF(operators); i++)
        gs_text_printf(&text, "#undef %s\n#define %s(name) %s" PASTED "##name\n", operators[i], operators[i],
                       operators[i]);
    GS_EACH (const char *, name, macros->tested) {
        const char *value = gs_clc_is_opaque(macros, *name) ? *name : gs_clc_macro_value(macros, *name);
        gs_text_printf(&text, "#undef %s\n", *name);
        if (value)
            gs_text_printf(&text, "#define %s %s\n", *name, value);
    }
    return gs_clc_keep(&text).start;
}

/* The second branch is for the pasted questions, and for `true`, which is a keyword. */
static void ask(gs_text *probe, const char *name)
{
    const char *pasted = strstr(name, PASTED);
    const char *question =
        pasted ? GS_CLC_FORMAT("%.*s(%s)", (int)(pasted - name), name, pasted + strlen(PASTED)) : name;
    gs_text_printf(probe, "\"%s\"\n#ifdef %s\n\"=\" GPUSAN_VALUE(%s)\n#elif %s\n\"=1\"\n#endif\n\"\\n\"\n", name, name,
                   name, question);
}

const char *gs_clc_write_probe(const gs_clc_macros *macros)
{
    gs_text probe = {0};
    size_t questions = 0;
    gs_text_puts(&probe, "#pragma clang diagnostic ignored \"-Weverything\"\n"
                         "#define GPUSAN_TEXT(x) #x\n#define GPUSAN_VALUE(x) GPUSAN_TEXT(x)\n"
                         "__constant char gpusan_answers[] = \"" GS_CLC_GENERIC_ANSWER "=0\\n\"\n");
    GS_EACH (const char *, name, macros->tested)
        if (!answer_for(macros, *name) && questions++ < MAX_QUESTIONS)
            ask(&probe, *name);
    gs_text_printf(&probe,
                   ";\n__kernel void " GS_CLC_PROBE_KERNEL "(__global char *gpusan_out) {\n"
                   "for (int gpusan_i = 0; gpusan_i < sizeof gpusan_answers && gpusan_i < %d; gpusan_i++)\n"
                   "gpusan_out[gpusan_i] = gpusan_answers[gpusan_i];\n"
                   "gpusan_out[%zu] += !__builtin_types_compatible_p(int *, __private int *);\n}\n",
                   GS_CLC_ANSWER_BYTES, strlen(GS_CLC_GENERIC_ANSWER "="));
    const char *source = gs_clc_keep(&probe).start;
    return questions ? source : NULL;
}
