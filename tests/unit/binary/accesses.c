#include "accesses.h"

#include <stdlib.h>
#include <string.h>

#include "base/string_map.h"

typedef struct {
    gs_arena *arena;
    gs_string_map meanings; /* of file numbers, of labels in .debug_str, and of the positions that .loc has announced */
    located_access current;
} reader;

typedef GS_VECTOR(char *) word_list;

static word_list split(gs_arena *arena, const char *text, const char *separators)
{
    word_list words = {0};
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        *GS_PUSH(arena, words) = gs_arena_strndup(arena, text, length);
        text += length;
    }
    return words;
}

static void define(reader *in, const char *key, char *meaning)
{
    gs_string_map_entry(in->arena, &in->meanings, key, strlen(key))->value = meaning;
}

static const char *meaning_of(const reader *in, const char *key)
{
    const char *meaning = gs_string_map_get(&in->meanings, key, strlen(key));
    return meaning ? meaning : "UNDEFINED";
}

static void read_definitions(reader *in, word_list lines)
{
    const char *label = NULL;
    GS_EACH (char *, line, lines) {
        word_list words = split(in->arena, *line, " \t,:");
        if (words.count >= 3 && strcmp(words.items[0], ".file") == 0) {
            word_list path = split(in->arena, *line, "\"/");
            define(in, words.items[1], path.items[path.count - 1]);
        } else if (words.count == 1 && strstr(words.items[0], "$L__info_string") == words.items[0]) {
            label = words.items[0];
            define(in, label, gs_arena_strndup(in->arena, "", 0));
        } else if (label && words.count && strcmp(words.items[0], ".b8") == 0) {
            char *bytes = GS_NEW(in->arena, char, words.count);
            for (size_t i = 1; i < words.count; i++)
                bytes[i - 1] = (char)strtol(words.items[i], NULL, 10);
            define(in, label, gs_arena_printf(in->arena, "%s%s", meaning_of(in, label), bytes));
        }
    }
}

static const char *position_key(const reader *in, char *const *words)
{
    return gs_arena_printf(in->arena, "%s %s %s", words[0], words[1], words[2]);
}

/* .loc FILE LINE COLUMN [, function_name LABEL, inlined_at FILE LINE COLUMN] */
static void read_loc(reader *in, word_list words)
{
    char *location = gs_arena_printf(in->arena, "%s:%s", meaning_of(in, words.items[1]), words.items[2]);
    if (words.count >= 10)
        location = gs_arena_printf(in->arena, "%s in %s < %s", location, meaning_of(in, words.items[5]),
                                   meaning_of(in, position_key(in, &words.items[7])));
    define(in, position_key(in, &words.items[1]), location);
    in->current = (located_access){.location = location, .has_line = strcmp(words.items[2], "0") != 0};
}

static bool is_access(word_list words)
{
    static const char *const prefixes[] = {"ld.", "ldu.", "st.", "atom.", "red.", "cp.async.c"};
    size_t first = 0;
    while (first + 1 < words.count && strchr("@{", words.items[first][0]))
        first++;
    for (size_t i = 0; i < GS_COUNT_OF(prefixes); i++)
        if (strncmp(words.items[first], prefixes[i], strlen(prefixes[i])) == 0)
            return !strstr(words.items[first], ".param");
    return false;
}

access_list list_accesses(const char *ptx)
{
    access_list list = {0};
    reader in = {.arena = &list.arena, .current.location = ""};
    word_list lines = split(in.arena, ptx, "\n");
    read_definitions(&in, lines);
    GS_EACH (char *, line, lines) {
        word_list words = split(in.arena, *line, " \t,");
        if (words.count >= 4 && strcmp(words.items[0], ".loc") == 0) {
            read_loc(&in, words);
        } else if (strstr(*line, ".entry ") || strstr(*line, ".func ")) {
            in.current = (located_access){.location = ""};
        } else if (words.count && is_access(words)) {
            in.current.instruction = *line + strspn(*line, " \t");
            *GS_PUSH(in.arena, list.accesses) = in.current;
        }
    }
    return list;
}
