/* A module: its header, and the items at its top level. */
#include <stdlib.h>
#include <string.h>

#include "ptx/parser.h"

/* The IR takes about ten times the size of its text. */
#define MAX_MODULE_BYTES ((size_t)4 << 30)

static uint32_t digits_in(const char *text, size_t length)
{
    uint32_t number = 0;
    for (size_t i = 0; i < length; i++)
        if (text[i] >= '0' && text[i] <= '9')
            number = number * 10 + (uint32_t)(text[i] - '0');
    return number;
}

static void header(gs_parser *parser)
{
    gs_lexer *lexer = &parser->lexer;
    gs_ptx_module *module = parser->module;
    gs_lexer_expect(lexer, ".version");
    gs_token version = gs_lexer_expect_kind(lexer, GS_TOKEN_FLOAT, "a version such as 8.0");
    module->version = digits_in(version.text, version.length);

    gs_lexer_expect(lexer, ".target");
    gs_token target = gs_lexer_expect_kind(lexer, GS_TOKEN_WORD, "a target such as sm_90");
    module->architecture = digits_in(target.text, target.length);
    module->target = gs_parser_copy(parser, &target);
    for (int options = 0; options < 8 && gs_lexer_accept(lexer, ","); options++) {
        gs_token option = gs_lexer_expect_kind(lexer, GS_TOKEN_WORD, "a target's option");
        if (!gs_token_is(&option, "debug"))
            module->target = gs_arena_printf(parser->arena, "%s, %s", module->target, gs_parser_copy(parser, &option));
    }
    module->address_bits = 32;
    if (gs_lexer_accept(lexer, ".address_size"))
        module->address_bits = (uint32_t)gs_lexer_expect_kind(lexer, GS_TOKEN_INTEGER, "32 or 64").value;
}

/* The module gets the newest version and the most specific target of all its units. */
static void next_unit(gs_parser *parser)
{
    gs_ptx_module *module = parser->module;
    gs_ptx_module before = *module;
    gs_token start = parser->lexer.token;
    header(parser);
    if (module->address_bits != before.address_bits)
        gs_lexer_fail(&parser->lexer, &start, "this unit's addresses differ in size from those before it");
    if (module->version < before.version)
        module->version = before.version;
    if (module->architecture < before.architecture ||
        (module->architecture == before.architecture && strlen(module->target) < strlen(before.target))) {
        module->architecture = before.architecture;
        module->target = before.target;
    }
    gs_parser_start_unit(parser);
}

static gs_ptx_function *declared_function(gs_parser *parser)
{
    gs_token name = gs_lexer_expect_kind(&parser->lexer, GS_TOKEN_WORD, "a function's name");
    gs_ptx_function *function = gs_string_map_get(&parser->unit_functions, name.text, name.length);
    if (!function)
        gs_lexer_fail(&parser->lexer, &name, "this function is not declared");
    return function;
}

static void alias(gs_parser *parser)
{
    gs_ptx_function *second_name = declared_function(parser);
    gs_lexer_expect(&parser->lexer, ",");
    second_name->alias_of = declared_function(parser);
    gs_lexer_expect(&parser->lexer, ";");
}

static void definition(gs_parser *parser)
{
    static const char *const linkages[] = {".visible", ".extern", ".weak", ".common"};
    gs_lexer *lexer = &parser->lexer;
    const char *linkage = "";
    for (size_t i = 0; i < GS_COUNT_OF(linkages) && !*linkage; i++)
        if (gs_lexer_accept(lexer, linkages[i]))
            linkage = linkages[i];
    if (gs_token_is(&lexer->token, ".entry") || gs_token_is(&lexer->token, ".func"))
        gs_parse_function(parser, linkage);
    else if (gs_parser_at_declaration(parser))
        gs_parse_declaration(parser, linkage);
    else
        gs_lexer_unexpected(lexer, "a function or a variable");
}

static void item(gs_parser *parser)
{
    gs_lexer *lexer = &parser->lexer;
    if (gs_lexer_accept(lexer, ".file")) {
        gs_parse_file(parser);
    } else if (gs_lexer_accept(lexer, ".section")) {
        gs_parse_section(parser);
    } else if (gs_lexer_accept(lexer, ".alias")) {
        alias(parser);
    } else if (gs_token_is(&lexer->token, ".version")) {
        next_unit(parser);
    } else if (gs_token_is(&lexer->token, ".pragma")) {
        const char *pragma = gs_parse_raw_directive(parser);
        *GS_PUSH(parser->arena, parser->module->pragmas) = pragma;
    } else if (!gs_lexer_accept(lexer, ";")) {
        definition(parser);
    }
}

static bool parse_all(gs_parser *parser, const char *text, size_t length, gs_problem *problem)
{
    parser->arena->on_exhausted = parser->scratch.on_exhausted = &parser->on_exhausted;
    if (setjmp(parser->on_error))
        return false;
    if (setjmp(parser->on_exhausted))
        return gs_fail(problem, "line %u: there is not enough memory to read this much PTX", parser->lexer.line);
    gs_lexer_start(&parser->lexer, text, length, problem, &parser->on_error);
    header(parser);
    while (parser->lexer.token.kind != GS_TOKEN_END)
        item(parser);
    return true;
}

gs_ptx_module *gs_ptx_parse(const char *text, size_t length, gs_problem *problem)
{
    return gs_ptx_parse_for(NULL, text, length, problem);
}

gs_ptx_module *gs_ptx_parse_for(const char *kernel, const char *text, size_t length, gs_problem *problem)
{
    gs_ptx_module *module = calloc(1, sizeof *module);
    if (!module) {
        gs_fail(problem, "there is not enough memory to read the PTX");
        return NULL;
    }
    gs_parser parser = {.module = module, .arena = &module->arena, .only_kernel = kernel};
    module->arena.limit_bytes = parser.scratch.limit_bytes = MAX_MODULE_BYTES;
    bool parsed = parse_all(&parser, text, length, problem);
    module->arena.on_exhausted = NULL;
    gs_arena_release(&parser.scratch);
    if (parsed)
        return module;
    gs_ptx_release(module);
    return NULL;
}

void gs_ptx_release(gs_ptx_module *module)
{
    if (module)
        gs_arena_release(&module->arena);
    free(module);
}
