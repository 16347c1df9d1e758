#include "cli/words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is_escape(const char *next, char quote)
{
    if (next[0] != '\\' || !next[1] || quote == '\'')
        return false;
    return !quote || next[1] == '"' || next[1] == '\\';
}

/* Unquotes the word that starts here. Returns what follows it, or NULL if a quote is left open. */
static char *take_word(char *word)
{
    char *next = word;
    char quote = 0;
    for (; *next && (quote || !isspace((unsigned char)*next)); next++) {
        if (is_escape(next, quote))
            *word++ = *++next;
        else if (*next == quote)
            quote = 0;
        else if (!quote && (*next == '\'' || *next == '"'))
            quote = *next;
        else
            *word++ = *next;
    }
    char *rest = *next ? next + 1 : next;
    *word = '\0';
    return quote ? NULL : rest;
}

char **gs_split_words(char *text, gs_problem *problem)
{
    char **words = calloc(strlen(text) / 2 + 2, sizeof *words);
    if (!words) {
        gs_fail(problem, "out of memory");
        return NULL;
    }
    for (size_t count = 0; text; count++) {
        while (isspace((unsigned char)*text))
            text++;
        if (!*text)
            return words;
        words[count] = text;
        text = take_word(text);
    }
    free(words);
    gs_fail(problem, "a quote is not closed");
    return NULL;
}
