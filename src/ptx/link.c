/* Names at the top level. A text may hold several separately compiled units, one after another, which are linked as
 * they are read: a public name has one record, which its strongest definition fills, and a private name that another
 * unit has too is changed. */
#include <string.h>

#include "ptx/parser.h"

static bool is_private(const char *linkage)
{
    return !*linkage;
}

static int strength(const char *linkage, bool is_defined)
{
    if (!is_defined)
        return 0;
    return strcmp(linkage, ".weak") == 0 || strcmp(linkage, ".common") == 0 ? 1 : 2;
}

static gs_string_map_item *entry_of(gs_parser *parser, gs_string_map *names, const char *name)
{
    return gs_string_map_entry(parser->arena, names, name, strlen(name));
}

static const char *changed(gs_parser *parser, const char *name)
{
    return gs_arena_printf(parser->arena, "%s$unit%u", name, ++parser->changed_names);
}

void gs_parser_start_unit(gs_parser *parser)
{
    parser->unit++;
    parser->unit_variables = parser->unit_functions = parser->unit_bodies = (gs_string_map){0};
    parser->first_file = parser->file_count;
}

const char *gs_parser_unit_label(gs_parser *parser, const gs_token *label)
{
    const char *name = gs_parser_copy(parser, label);
    return parser->unit ? gs_arena_printf(parser->arena, "%s %u", name, parser->unit) : name;
}

static void merge_variable(gs_ptx_variable *known, const gs_ptx_variable *other)
{
    bool is_declaration = strcmp(other->linkage, ".extern") == 0;
    int known_strength = strength(known->linkage, strcmp(known->linkage, ".extern") != 0);
    int other_strength = strength(other->linkage, !is_declaration);
    bool is_larger = other_strength == known_strength && other->size_bytes > known->size_bytes;
    uint32_t alignment =
        known->alignment_bytes > other->alignment_bytes ? known->alignment_bytes : other->alignment_bytes;
    if (other_strength > known_strength || is_larger)
        *known = *other;
    else if (is_declaration && !known_strength)
        known->alignment_bytes = alignment;
}

void gs_parser_link_variable(gs_parser *parser, gs_ptx_variable *variable)
{
    variable->is_module_level = true;
    gs_string_map_item *anywhere = entry_of(parser, &parser->module_variables, variable->source_name);
    gs_ptx_variable *known = anywhere->value;
    if (known && !is_private(known->linkage) && !is_private(variable->linkage)) {
        merge_variable(known, variable);
        variable = known;
    } else {
        bool clashes = known && known != entry_of(parser, &parser->unit_variables, variable->source_name)->value;
        /* Both change, because the driver could not say which of them has the name. */
        if (clashes && is_private(known->linkage) && known->name == known->source_name)
            known->name = changed(parser, known->name);
        if (clashes && is_private(variable->linkage))
            variable->name = changed(parser, variable->name);
        else
            anywhere->value = variable;
        *GS_PUSH(parser->arena, parser->module->variables) = variable;
    }
    entry_of(parser, &parser->unit_variables, variable->source_name)->value = variable;
}

static gs_ptx_function *new_function(gs_parser *parser, const char *name, const char *linkage)
{
    gs_ptx_module *module = parser->module;
    gs_ptx_function *function = GS_NEW(parser->arena, gs_ptx_function, 1);
    *function = (gs_ptx_function){.name = name, .linkage = linkage};
    entry_of(parser, &module->function_by_name, name)->value = function;
    return *GS_PUSH(parser->arena, module->functions) = function;
}

static gs_ptx_function *find_in_module(gs_parser *parser, const char *name, const char *linkage)
{
    gs_string_map *all = &parser->module->function_by_name;
    gs_ptx_function *known = entry_of(parser, all, name)->value;
    if (!known)
        return new_function(parser, name, linkage);
    if (is_private(linkage))
        return new_function(parser, changed(parser, name), linkage);
    if (!is_private(known->linkage))
        return known;
    known->name = changed(parser, name);
    entry_of(parser, all, known->name)->value = known;
    return new_function(parser, name, linkage);
}

gs_ptx_function *gs_parser_function_record(gs_parser *parser, const char *name, const char *linkage)
{
    gs_string_map_item *in_unit = entry_of(parser, &parser->unit_functions, name);
    if (!in_unit->value)
        in_unit->value = find_in_module(parser, name, linkage);
    return in_unit->value;
}

void gs_parser_link_function(gs_ptx_function *record, const gs_ptx_function *read)
{
    if (record->has_body && strength(read->linkage, read->has_body) <= strength(record->linkage, true))
        return;
    gs_ptx_function known = *record;
    *record = *read;
    record->name = known.name;
    record->alias_of = read->has_body ? NULL : known.alias_of;
}
