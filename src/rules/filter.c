#include "rules/filter.h"

#include <stdlib.h>
#include <string.h>

#include "rules/expressions.h"
#include "rules/function_names.h"
#include "rules/rules.h"

typedef enum { WHOLE, PART, EXPRESSION } comparison;

typedef struct gs_filter_term {
    struct gs_filter_term *next;
    comparison how;
    regex_t expression;
    char text[];
} term;

/* The first prefix that fits decides. The last row has none. */
typedef struct {
    const char *prefix;
    comparison how;
} key;

static const key kernel_keys[] = {{"kne=", WHOLE},        {"kernel_name=", WHOLE},     {"kns=", PART},
                                  {"regex=", EXPRESSION}, {"kernel_substring=", PART}, {0}};
static const key process_keys[] = {{"regex:", EXPRESSION}, {"", WHOLE}, {0}};

static bool add_term(gs_filter *filter, comparison how, const char *text, size_t length, gs_problem *problem)
{
    term *added = calloc(1, sizeof *added + length + 1);
    if (!added)
        return gs_fail(problem, "out of memory");
    memcpy(added->text, text, length);
    if (how == EXPRESSION && !gs_expression_compile(&added->expression, added->text, problem)) {
        free(added);
        return false;
    }
    added->how = how;
    added->next = filter->terms;
    filter->terms = added;
    return true;
}

/* Commas part the terms, but an expression may hold them, and so takes the rest. */
static bool add_list(gs_filter *filter, const key *keys, const char *list, gs_problem *problem)
{
    while (*list) {
        const key *found = keys;
        while (found->prefix && strncmp(list, found->prefix, strlen(found->prefix)) != 0)
            found++;
        if (!found->prefix)
            return gs_fail(problem, "'%.100s' must start with kne=, kns= or regex=", list);
        list += strlen(found->prefix);
        size_t length = found->how == EXPRESSION ? strlen(list) : strcspn(list, ",");
        if (!length)
            return gs_fail(problem, "a name is missing");
        if (!add_term(filter, found->how, list, length, problem))
            return false;
        list += length + strspn(list + length, ", ");
    }
    return true;
}

bool gs_filter_read(gs_filter *filter, gs_bytes rules, const char *option, gs_problem *problem)
{
    *filter = (gs_filter){0};
    const key *keys = strcmp(option, GS_RULE_PROCESSES) == 0 ? process_keys : kernel_keys;
    gs_problem cause;
    for (gs_bytes list; gs_message_next(&rules, option, &list);)
        if (!add_list(filter, keys, list.start, &cause))
            return gs_fail(problem, "--%s: %s", option, cause.message);
    return true;
}

static bool equals(gs_identifier name, const char *text)
{
    return strlen(text) == name.length && memcmp(name.start, text, name.length) == 0;
}

static bool is_called(const char *mangled, const char *wanted)
{
    char *readable = gs_demangle(mangled);
    bool is_same = strcmp(mangled, wanted) == 0 || (readable && (equals(gs_function_identifier(readable), wanted) ||
                                                                 equals(gs_qualified_identifier(readable), wanted)));
    free(readable);
    return is_same;
}

bool gs_filter_matches(const gs_filter *filter, const char *name)
{
    for (const term *next = filter->terms; next; next = next->next)
        if (next->how == WHOLE  ? is_called(name, next->text)
            : next->how == PART ? strstr(name, next->text) != NULL
                                : gs_expression_occurs(&next->expression, name))
            return true;
    return false;
}

void gs_filter_release(gs_filter *filter)
{
    while (filter->terms) {
        term *first = filter->terms;
        filter->terms = first->next;
        if (first->how == EXPRESSION)
            regfree(&first->expression);
        free(first);
    }
}
