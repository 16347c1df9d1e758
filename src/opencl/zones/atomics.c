#include "opencl/zones/atomics.h"

#include <ctype.h>
#include <string.h>

#include "base/hash.h"

/* A word, a literal or one other character. Empty at the end of the source. */
typedef struct {
    const char *start;
    size_t length;
} token;

static const char *after(const char *text, const char *end_mark)
{
    const char *end = strstr(text, end_mark);
    return end ? end + strlen(end_mark) : text + strlen(text);
}

static const char *skip_blanks(const char *text)
{
    for (;;) {
        if (isspace((unsigned char)*text))
            text++;
        else if (text[0] == '/' && (text[1] == '/' || text[1] == '*'))
            text = after(text + 2, text[1] == '/' ? "\n" : "*/");
        else
            return text;
    }
}

static token next(token previous)
{
    const char *start = skip_blanks(previous.start + previous.length);
    const char *end = start;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    if (*start == '"' || *start == '\'')
        for (end++; *end && *end != *start && *end != '\n';)
            end += end[0] == '\\' && end[1] ? 2 : 1;
    if (*end && (end == start || *start == '"' || *start == '\''))
        end++;
    return (token){start, end - start};
}

static bool starts(token word, const char *prefix)
{
    return word.length >= strlen(prefix) && strncmp(word.start, prefix, strlen(prefix)) == 0;
}

static bool is(token word, const char *text)
{
    return word.length == strlen(text) && starts(word, text);
}

/* Returns the token after the bracket that closes `opening`. */
static token skip_brackets(token opening)
{
    token word = opening;
    for (int depth = 0; word.length;) {
        depth += (strchr("([{", *word.start) != NULL) - (strchr(")]}", *word.start) != NULL);
        word = next(word);
        if (depth == 0)
            break;
    }
    return word;
}

gs_map gs_cl_find_bodies(const char *source)
{
    gs_map bodies = {0};
    for (token word = next((token){source, 0}); word.length; word = next(word)) {
        token body = is(next(word), "(") ? skip_brackets(next(word)) : word;
        if (body.start == word.start || !is(body, "{"))
            continue;
        /* A name that is defined twice gets an empty body. */
        uint64_t key = gs_hash_bytes(word.start, word.length);
        gs_map_put(&bodies, key, (void *)(gs_map_get(&bodies, key) ? "" : body.start));
    }
    return bodies;
}

static bool starts_change(const char *text)
{
    static const char *const operators[] = {"++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="};
    for (size_t i = 0; i < sizeof operators / sizeof operators[0]; i++)
        if (strncmp(text, operators[i], strlen(operators[i])) == 0)
            return true;
    return text[0] == '=' && text[1] != '=';
}

/* An element in parentheses may be assigned to, or be a macro's argument; one with members may hold an array. */
static bool reads_element(token before, token name)
{
    if (!is(next(name), "[") || strchr("&(,", *before.start) ||
        (strchr("+-", *before.start) && before.start[-1] == *before.start))
        return false;
    token rest = skip_brackets(next(name));
    return !starts_change(rest.start) && !is(rest, ".") && !is(rest, "[");
}

bool gs_cl_changes_only_atomically(const gs_map *bodies, const char *kernel, const char *parameter)
{
    const char *body = gs_map_get(bodies, gs_hash_bytes(kernel, strlen(kernel)));
    if (!body || !*body)
        return false;
    token word = {body, 1};
    const char *end = skip_brackets(word).start;
    bool is_atomic = false;
    bool expects_target = false;
    for (token before = word; (word = next(word)).start < end; before = word) {
        if (is(word, parameter)) {
            if (!expects_target && !reads_element(before, word))
                return false;
            is_atomic |= expects_target;
        }
        if ((starts(word, "atomic_") || starts(word, "atom_")) && is(next(word), "("))
            expects_target = true;
        else if (is(word, parameter) || strchr("[,;+", *word.start))
            expects_target = false;
    }
    return is_atomic;
}
