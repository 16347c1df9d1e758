#include "clc/options.h"

#include <ctype.h>

/* Returns NULL at the end. Quotes stay in the word. */
static char *take_word(const char **rest)
{
    const char *start = *rest;
    while (isspace((unsigned char)*start))
        start++;
    const char *end = start;
    for (char quote = 0; *end && (quote || !isspace((unsigned char)*end)); end++) {
        if (*end == '\\' && end[1])
            end++;
        else if (*end == quote || (!quote && (*end == '"' || *end == '\'')))
            quote = (char)(quote ? 0 : *end);
    }
    *rest = end;
    return end > start ? gs_clc_copy(start, end - start) : NULL;
}

const char *gs_clc_without_quotes(const char *text)
{
    char *word = gs_clc_copy(text, strlen(text));
    char *kept = word;
    for (const char *next = word; *next; next++)
        if (*next != '"')
            *kept++ = *next;
    *kept = '\0';
    return word;
}

const char *gs_clc_define(const char *definition)
{
    size_t head = strcspn(definition, "=");
    return GS_CLC_FORMAT("#undef %.*s\n#define %.*s %s\n", (int)gs_clc_word_length(definition), definition, (int)head,
                         definition, definition[head] ? definition + head + 1 : "1");
}

static bool leaves_source_alone(const char *word)
{
    if (gs_starts_with(word, "-cl-"))
        return !strcasestr(word, "-cl-std=CLC++");
    return gs_starts_with(word, "-O") || gs_starts_with(word, "-nv-") || strcmp(word, "-g") == 0;
}

gs_clc_options gs_clc_split_options(const char *options)
{
    gs_clc_options split = {.for_driver = "-w"};
    gs_text directives = {0};
    for (char *word; (word = take_word(&options));) {
        char flag = (char)(word[0] == '-' ? word[1] : 0);
        char *value = !flag || !strchr("DUI", flag) ? NULL : word[2] ? word + 2 : take_word(&options);
        if (value && flag == 'I') {
            *GS_CLC_PUSH(split.folders) = gs_clc_without_quotes(value);
        } else if (value && flag == 'U') {
            gs_text_printf(&directives, "#undef %s\n", value);
        } else if (value && !strpbrk(value, "\"'\\")) {
            gs_text_puts(&directives, gs_clc_define(value));
        } else if (value && !strpbrk(value, "'\\")) {
            if (!split.quoted.count)
                split.for_driver = GS_CLC_FORMAT("%s -D" GS_CLC_QUOTED_MACRO "=\"1\"", split.for_driver);
            *GS_CLC_PUSH(split.quoted) = value;
        } else if (value) {
            const char *name = value + strspn(value, "\"'");
            *GS_CLC_PUSH(split.escaped) = gs_clc_copy(name, gs_clc_word_length(name));
            split.for_driver = GS_CLC_FORMAT("%s -D%s%s", split.for_driver, word[2] ? "" : " ", value);
        } else if (leaves_source_alone(word)) {
            split.for_driver = GS_CLC_FORMAT("%s %s", split.for_driver, word);
        } else if (flag != 'W' && strcmp(word, "-w") != 0) {
            gs_text_release(&directives);
            gs_clc_refuse(NULL, "its program was built with the option %s, which gpusan does not know", word);
        }
    }
    split.directives = gs_clc_keep(&directives).start;
    return split;
}
