/* An instruction's operands. Their grammar is the same for every opcode, so unknown instructions parse too. */
#include <string.h>

#include "ptx/parser.h"

static gs_ptx_operand operand(gs_parser *parser, bool in_call);

/* Reads operands up to `closer`, and takes that too. */
static gs_ptx_operand sequence(gs_parser *parser, gs_ptx_operand_kind kind, const char *closer, bool in_call)
{
    gs_lexer *lexer = &parser->lexer;
    GS_VECTOR(gs_ptx_operand) items = {0};
    gs_parser_nest(parser);
    while (!gs_token_is(&lexer->token, closer)) {
        if (items.count == UINT16_MAX)
            gs_lexer_fail(lexer, &lexer->token, "there are too many operands");
        if (items.count && !gs_lexer_accept(lexer, ","))
            break;
        gs_ptx_operand item = operand(parser, in_call);
        *GS_PUSH(&parser->scratch, items) = item;
    }
    gs_lexer_expect(lexer, closer);
    parser->nesting--;
    gs_ptx_operand result = {.kind = kind, .count = (uint16_t)items.count};
    result.items = GS_NEW(parser->arena, gs_ptx_operand, items.count);
    if (items.count)
        memcpy(result.items, items.items, items.count * sizeof *items.items);
    return result;
}

static const char *suffix(gs_parser *parser)
{
    gs_lexer *lexer = &parser->lexer;
    if (lexer->token.kind != GS_TOKEN_DOTTED)
        return NULL;
    const char *start = lexer->token.text;
    while (lexer->token.kind == GS_TOKEN_DOTTED)
        gs_lexer_take(lexer);
    return gs_parser_text_since(parser, start);
}

/* The base's own offset moves to the address, so that an address is always one base and one number. */
static gs_ptx_operand address(gs_parser *parser)
{
    gs_token start = parser->lexer.token;
    gs_ptx_operand result = sequence(parser, GS_PTX_ADDRESS, "]", false);
    if (!result.count)
        gs_lexer_fail(&parser->lexer, &start, "this address is empty");
    if (result.count == 1 && result.items->kind != GS_PTX_INTEGER) {
        result.value = result.items->value;
        result.items->value = 0;
    }
    result.suffix = suffix(parser);
    return result;
}

/* "array[3]" is the address of that element for mov and cvta, and the element itself for the rest. */
static void subscript(gs_parser *parser, gs_ptx_operand *array)
{
    array->value = (int64_t)((uint64_t)gs_parse_expression(parser) * array->variable->element_bytes);
    gs_lexer_expect(&parser->lexer, "]");
}

static gs_ptx_operand named(gs_parser *parser)
{
    gs_lexer *lexer = &parser->lexer;
    gs_token name = gs_lexer_take(lexer);
    gs_ptx_operand result = gs_parser_resolve(parser, &name);
    result.suffix = suffix(parser);
    if (result.kind == GS_PTX_VARIABLE && gs_lexer_accept(lexer, "["))
        subscript(parser, &result);
    if (gs_token_is(&lexer->token, "+") || gs_token_is(&lexer->token, "-"))
        result.value = (int64_t)((uint64_t)result.value + (uint64_t)gs_parse_expression(parser));
    return result;
}

static gs_ptx_operand scalar(gs_parser *parser)
{
    gs_lexer *lexer = &parser->lexer;
    gs_lexer before_prefix = *lexer;
    char prefix = '\0';
    if (gs_token_is(&lexer->token, "!") || gs_token_is(&lexer->token, "-"))
        prefix = *gs_lexer_take(lexer).text;
    gs_ptx_operand result;
    if (lexer->token.kind == GS_TOKEN_WORD && !gs_token_is(&lexer->token, "WARP_SZ")) {
        result = named(parser);
    } else if (lexer->token.kind == GS_TOKEN_FLOAT) {
        gs_token literal = gs_lexer_take(lexer);
        result = (gs_ptx_operand){.kind = GS_PTX_NAME, .name = gs_parser_copy(parser, &literal)};
    } else {
        *lexer = before_prefix;
        return (gs_ptx_operand){.kind = GS_PTX_INTEGER, .value = gs_parse_expression(parser)};
    }
    result.prefix = prefix;
    return result;
}

static gs_ptx_operand operand(gs_parser *parser, bool in_call)
{
    gs_lexer *lexer = &parser->lexer;
    if (gs_lexer_accept(lexer, "["))
        return address(parser);
    if (in_call && gs_lexer_accept(lexer, "("))
        return sequence(parser, GS_PTX_LIST, ")", false);
    gs_ptx_operand first = gs_lexer_accept(lexer, "{") ? sequence(parser, GS_PTX_VECTOR, "}", false) : scalar(parser);
    if (!gs_lexer_accept(lexer, "|"))
        return first;
    gs_ptx_operand pair = {.kind = GS_PTX_PAIR, .count = 2, .items = GS_NEW(parser->arena, gs_ptx_operand, 2)};
    pair.items[0] = first;
    pair.items[1] = scalar(parser);
    return pair;
}

/* A load or store may name a variable without brackets. */
static void add_brackets(gs_parser *parser, gs_ptx_operand *variable)
{
    gs_ptx_operand *base = GS_NEW(parser->arena, gs_ptx_operand, 1);
    *base = (gs_ptx_operand){.kind = GS_PTX_VARIABLE, .variable = variable->variable};
    *variable = (gs_ptx_operand){.kind = GS_PTX_ADDRESS, .count = 1, .value = variable->value, .items = base};
}

void gs_parse_operands(gs_parser *parser, gs_ptx_statement *statement)
{
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    gs_ptx_operand all = sequence(parser, GS_PTX_LIST, ";", operation == GS_PTX_CALL);
    statement->operands = all.items;
    statement->operand_count = all.count;
    if (operation != GS_PTX_LOAD && operation != GS_PTX_STORE && operation != GS_PTX_ATOMIC)
        return;
    size_t position = statement->facts->has_no_result ? 0 : 1;
    if (position < all.count && all.items[position].kind == GS_PTX_VARIABLE)
        add_brackets(parser, &all.items[position]);
}
