/* Names inside a function. Inline assembly repeats its registers and labels in scope after scope, so those of an
 * inner scope get the scope's number added to their name. */
#include <string.h>

#include "ptx/parser.h"

void gs_parser_nest(gs_parser *parser)
{
    if (++parser->nesting > GS_PTX_MAX_NESTING)
        gs_lexer_fail(&parser->lexer, &parser->lexer.token, "this is nested too deeply");
}

void gs_parser_open_scope(gs_parser *parser)
{
    gs_parser_nest(parser);
    gs_scope *scope = GS_NEW(&parser->scratch, gs_scope, 1);
    scope->outer = parser->scope;
    scope->number = parser->scope_count++;
    parser->scope = scope;
}

void gs_parser_close_scope(gs_parser *parser)
{
    parser->nesting--;
    parser->scope = parser->scope->outer;
}

static const char *unique_name(gs_parser *parser, const char *name)
{
    uint32_t number = parser->scope->number;
    return number ? gs_arena_printf(parser->arena, "%s$%u_", name, number) : name;
}

void gs_parser_declare(gs_parser *parser, gs_ptx_variable *variable)
{
    const char *name = variable->source_name;
    gs_scope *scope = parser->scope;
    if (!scope) {
        gs_parser_link_variable(parser, variable);
        return;
    }
    gs_string_map *names = variable->range ? &scope->register_ranges : &scope->variables;
    gs_string_map_entry(&parser->scratch, names, name, strlen(name))->value = variable;
    if (variable->space != GS_PTX_PARAM)
        variable->name = unique_name(parser, name);
}

gs_ptx_label *gs_parser_define_label(gs_parser *parser, const gs_token *name)
{
    gs_string_map_item *entry = gs_string_map_entry(&parser->scratch, &parser->scope->labels, name->text, name->length);
    if (entry->value)
        gs_lexer_fail(&parser->lexer, name, "this label is defined twice");
    gs_ptx_label *label = GS_NEW(parser->arena, gs_ptx_label, 1);
    label->name = unique_name(parser, gs_parser_copy(parser, name));
    label->statement = parser->function->statements.count;
    entry->value = label;
    return label;
}

/* "%r12" may come from "%r<20>" or from "%r1<5>". */
static const gs_ptx_variable *find_range(const gs_scope *scope, const gs_token *name)
{
    uint64_t number = 0;
    uint64_t weight = 1;
    for (size_t stem = name->length; stem > 1 && weight <= UINT32_MAX; weight *= 10) {
        char digit = name->text[--stem];
        if (digit < '0' || digit > '9')
            break;
        number += weight * (uint64_t)(digit - '0');
        const gs_ptx_variable *range = gs_string_map_get(&scope->register_ranges, name->text, stem);
        if (range && number < range->range)
            return range;
    }
    return NULL;
}

static gs_ptx_register *add_register(gs_parser *parser, gs_scope *scope, const gs_token *name,
                                     const gs_ptx_variable *declaration)
{
    size_t stem = strlen(declaration->source_name);
    gs_ptx_register *reg = GS_NEW(parser->arena, gs_ptx_register, 1);
    reg->name =
        gs_arena_printf(parser->arena, "%s%.*s", declaration->name, (int)(name->length - stem), name->text + stem);
    reg->declaration = declaration;
    reg->index = (uint32_t)parser->function->registers.count;
    reg->bits = declaration->element_bytes ? 8 * declaration->element_bytes : 1;
    *GS_PUSH(parser->arena, parser->function->registers) = reg;
    gs_string_map_entry(&parser->scratch, &scope->registers, name->text, name->length)->value = reg;
    return reg;
}

gs_ptx_operand gs_parser_resolve(gs_parser *parser, const gs_token *name)
{
    const gs_ptx_variable *variable = NULL;
    for (gs_scope *scope = parser->scope; scope && !variable; scope = scope->outer) {
        const gs_ptx_register *reg = gs_string_map_get(&scope->registers, name->text, name->length);
        if (!reg) {
            variable = gs_string_map_get(&scope->variables, name->text, name->length);
            variable = variable ? variable : find_range(scope, name);
            if (variable && variable->space == GS_PTX_REG)
                reg = add_register(parser, scope, name, variable);
        }
        if (reg)
            return (gs_ptx_operand){.kind = GS_PTX_REGISTER, .reg = reg};
    }
    variable = variable ? variable : gs_string_map_get(&parser->unit_variables, name->text, name->length);
    if (variable)
        return (gs_ptx_operand){.kind = GS_PTX_VARIABLE, .variable = variable};
    const gs_ptx_function *function = gs_string_map_get(&parser->unit_functions, name->text, name->length);
    if (function)
        return (gs_ptx_operand){.kind = GS_PTX_FUNCTION, .function = function};
    return (gs_ptx_operand){.kind = GS_PTX_NAME, .name = gs_parser_copy(parser, name)};
}
