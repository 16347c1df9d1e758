/* Line information: .file, .loc, and the names of inlined functions. Other debug sections are skipped. */
#include <string.h>

#include "ptx/parser.h"

static uint32_t number(gs_parser *parser)
{
    return (uint32_t)gs_lexer_expect_kind(&parser->lexer, GS_TOKEN_INTEGER, "a number").value;
}

static char *unquoted(gs_parser *parser)
{
    gs_token string = gs_lexer_expect_kind(&parser->lexer, GS_TOKEN_STRING, "a file name");
    char *text = GS_NEW(parser->arena, char, string.length);
    char *out = text;
    for (const char *in = string.text + 1; in < string.text + string.length - 1;) {
        if (*in == '\\' && in[1] >= '0' && in[1] <= '7') {
            unsigned code = 0;
            for (const char *first = ++in; in < first + 3 && *in >= '0' && *in <= '7'; in++)
                code = code * 8 + (unsigned)(*in - '0');
            *out++ = (char)code;
            continue;
        }
        if (*in == '\\' && (in[1] == '\\' || in[1] == '"'))
            in++;
        *out++ = *in++;
    }
    return text;
}

/* Each unit counts its files afresh. */
static uint32_t file_number(gs_parser *parser)
{
    uint32_t index = parser->first_file + number(parser);
    if (parser->file_count <= index)
        parser->file_count = index + 1;
    return index;
}

void gs_parse_file(gs_parser *parser)
{
    uint32_t index = file_number(parser);
    char *path = unquoted(parser);
    if (parser->lexer.token.kind == GS_TOKEN_STRING) { /* clang may give the folder first */
        char *name = unquoted(parser);
        path = *name == '/' ? name : gs_arena_printf(parser->arena, "%s/%s", path, name);
    }
    while (gs_lexer_accept(&parser->lexer, ","))
        number(parser);
    gs_string_map_entry(parser->arena, &parser->module->file_by_number, &index, sizeof index)->value = path;
}

static gs_ptx_location *position(gs_parser *parser)
{
    gs_ptx_location *location = GS_NEW(parser->arena, gs_ptx_location, 1);
    location->file = file_number(parser);
    location->line = number(parser);
    location->column = number(parser);
    return location;
}

static gs_string_map_item *newest_at(gs_parser *parser, const gs_ptx_location *location)
{
    uint32_t key[] = {location->file, location->line, location->column};
    return gs_string_map_entry(&parser->scratch, &parser->newest_location_at, key, sizeof key);
}

/* inlined_at gives only a position. The rest of the chain is on the newest .loc that had that position. */
void gs_parse_location(gs_parser *parser)
{
    gs_lexer *lexer = &parser->lexer;
    gs_ptx_location *location = position(parser);
    while (gs_lexer_accept(lexer, ",")) {
        if (gs_lexer_accept(lexer, "function_name")) {
            if (lexer->token.kind != GS_TOKEN_WORD && lexer->token.kind != GS_TOKEN_DOTTED)
                gs_lexer_unexpected(lexer, "a label");
            gs_token label = gs_lexer_take(lexer);
            location->function_label = gs_parser_unit_label(parser, &label);
            location->function_offset = gs_lexer_accept(lexer, "+") ? number(parser) : 0;
        } else {
            gs_lexer_expect(lexer, "inlined_at");
            const gs_ptx_location *caller = position(parser);
            const gs_ptx_location *announced = newest_at(parser, caller)->value;
            location->inlined_at = announced ? announced : caller;
        }
    }
    newest_at(parser, location)->value = location;
    /* Line 0 marks code that the optimiser took from several lines: the last real line is the best guide. */
    if (location->line)
        parser->location = location;
    else if (location->inlined_at)
        parser->location = location->inlined_at;
}

static void mark_debug_string(gs_parser *parser, const gs_token *label)
{
    size_t *offset = GS_NEW(parser->arena, size_t, 1);
    *offset = parser->module->debug_strings.count;
    const char *name = gs_parser_unit_label(parser, label);
    gs_string_map_entry(parser->arena, &parser->module->debug_string_offsets, name, strlen(name))->value = offset;
}

void gs_parse_section(gs_parser *parser)
{
    gs_lexer *lexer = &parser->lexer;
    gs_token name = gs_lexer_take(lexer);
    bool holds_strings = gs_token_is(&name, ".debug_str");
    if (holds_strings)
        mark_debug_string(parser, &name);
    gs_lexer_expect(lexer, "{");
    while (!gs_lexer_accept(lexer, "}")) {
        if (lexer->token.kind == GS_TOKEN_END)
            gs_lexer_unexpected(lexer, "'}'");
        gs_token token = gs_lexer_take(lexer);
        if (holds_strings && token.kind == GS_TOKEN_INTEGER)
            *GS_PUSH(parser->arena, parser->module->debug_strings) = (char)token.value;
        else if (holds_strings && token.kind == GS_TOKEN_WORD)
            mark_debug_string(parser, &token);
    }
    if (holds_strings)
        *GS_PUSH(parser->arena, parser->module->debug_strings) = '\0';
}
