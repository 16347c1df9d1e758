#include "cli/choices.h"

#include <string.h>

#include "base/arena.h"
#include "cli/input.h"
#include "cli/status.h"
#include "rules/expressions.h"
#include "rules/filter.h"
#include "rules/rules.h"

static bool add_filter(gs_choices *choices, gs_bytes repeated, const char *option)
{
    gs_filter filter;
    gs_problem problem;
    bool is_valid = gs_filter_read(&filter, repeated, option, &problem);
    gs_filter_release(&filter);
    for (gs_bytes value; gs_message_next(&repeated, option, &value);)
        gs_message_add(&choices->rules, option, value);
    return is_valid || GS_GIVE_UP("%s", problem.message);
}

static bool add_required_kernels(gs_choices *choices, const char *expression)
{
    regex_t compiled;
    gs_problem problem;
    if (!expression || !*expression)
        return true;
    if (!gs_expression_compile(&compiled, expression, &problem))
        return GS_GIVE_UP("--" GS_RULE_REQUIRED_KERNELS ": %s", problem.message);
    regfree(&compiled);
    gs_message_add_string(&choices->rules, GS_RULE_REQUIRED_KERNELS, expression);
    return true;
}

static bool is_sanitizers_file(gs_bytes text)
{
    static const char root[] = "<ComputeSanitizerOutput";
    const char *first = text.length ? memchr(text.start, '<', text.length) : NULL;
    return first && !memchr(text.start, '=', (size_t)(first - text.start)) &&
           !memchr(text.start, '#', (size_t)(first - text.start)) &&
           memmem(text.start, text.length, root, strlen(root));
}

static bool add_suppressions(gs_choices *choices, const char *path, gs_text *notes)
{
    gs_input input;
    gs_problem problem;
    if (!gs_input_read(&input, path, GS_MAX_SUPPRESSION_FILE_BYTES, &problem))
        return GS_GIVE_UP("%s: %s", path, problem.message);
    gs_bytes text = {input.bytes, input.size};
    bool is_read = true;
    if (is_sanitizers_file(text)) {
        gs_add_note(notes, "%s is in compute-sanitizer's XML, and suppresses nothing here; see --gen-suppressions",
                    path);
    } else if (text.length) {
        is_read = gs_suppressions_read(&choices->suppressions, path, text, &problem);
        gs_message_add(&choices->rules, GS_RULE_SUPPRESSIONS, text);
    }
    gs_input_release(&input);
    return is_read || GS_GIVE_UP("%s: %s", path, problem.message);
}

bool gs_choices_read(gs_choices *choices, const gs_options *options, gs_text *notes)
{
    static const char *const filters[] = {GS_RULE_KERNELS, GS_RULE_EXCLUDED_KERNELS, GS_RULE_PROCESSES};
    gs_bytes repeated = gs_bytes_of(&options->repeated);
    for (size_t i = 0; i < GS_COUNT_OF(filters); i++)
        if (!add_filter(choices, repeated, filters[i]))
            return false;
    for (gs_bytes path; gs_message_next(&repeated, GS_RULE_SUPPRESSIONS, &path);)
        if (!add_suppressions(choices, path.start, notes))
            return false;
    return add_required_kernels(choices, options->required_kernels) &&
           (!choices->rules.failed || GS_GIVE_UP("out of memory"));
}

void gs_choices_release(gs_choices *choices)
{
    gs_text_release(&choices->rules);
    gs_suppressions_release(&choices->suppressions);
}
