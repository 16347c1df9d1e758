/* parser.h: what the parser's files share. Functions are named after the grammar rule that they read. */
#ifndef GS_PTX_PARSER_H
#define GS_PTX_PARSER_H
#include "ptx/ir.h"
#include "ptx/lexer.h"

/* For braces, brackets and parentheses together. Compilers stay below ten. */
enum { GS_PTX_MAX_NESTING = 128 };

typedef struct gs_scope {
    struct gs_scope *outer;
    uint32_t number; /* 0 for a function's outermost scope */
    gs_string_map variables, register_ranges, registers, labels;
} gs_scope;

typedef struct {
    gs_lexer lexer;
    gs_ptx_module *module;
    gs_arena *arena;  /* the module's */
    gs_arena scratch; /* emptied after each function */
    gs_string_map module_variables;
    uint32_t file_count, changed_names;
    gs_string_map opcodes;
    const char *only_kernel; /* whose body is read; NULL: all */
    unsigned nesting;
    jmp_buf on_error, on_exhausted;

    /* Inside a unit. */
    uint32_t unit, first_file;
    gs_string_map unit_variables, unit_functions, unit_bodies;

    /* Inside a function. */
    gs_ptx_function *function;
    gs_scope *scope;
    uint32_t scope_count;
    const gs_ptx_location *location;
    gs_string_map newest_location_at;
} gs_parser;

static inline char *gs_parser_copy(gs_parser *parser, const gs_token *token)
{
    return gs_arena_strndup(parser->arena, token->text, token->length);
}

/* The source text from `start` to the end of the last token taken. */
static inline char *gs_parser_text_since(gs_parser *parser, const char *start)
{
    const char *end = parser->lexer.previous_end;
    return gs_arena_strndup(parser->arena, start, end > start ? (size_t)(end - start) : 0);
}

/* link.c */
void gs_parser_start_unit(gs_parser *parser);
/* A name for a debug section's label that no other unit has. */
const char *gs_parser_unit_label(gs_parser *parser, const gs_token *label);
void gs_parser_link_variable(gs_parser *parser, gs_ptx_variable *variable);
/* Prototypes and definitions share one record, which earlier calls already point at. */
gs_ptx_function *gs_parser_function_record(gs_parser *parser, const char *name, const char *linkage);
void gs_parser_link_function(gs_ptx_function *record, const gs_ptx_function *read);

/* scope.c */
void gs_parser_nest(gs_parser *parser);
void gs_parser_open_scope(gs_parser *parser);
void gs_parser_close_scope(gs_parser *parser);
void gs_parser_declare(gs_parser *parser, gs_ptx_variable *variable);
gs_ptx_label *gs_parser_define_label(gs_parser *parser, const gs_token *name);
/* A register, variable or function; else a name, which may turn out to be a label. */
gs_ptx_operand gs_parser_resolve(gs_parser *parser, const gs_token *name);

/* parse_expression.c */
int64_t gs_parse_expression(gs_parser *parser);

/* parse_operand.c */
void gs_parse_operands(gs_parser *parser, gs_ptx_statement *statement);

/* parse_declaration.c: the first reads one variable with no ';', the second a whole declaration. */
bool gs_parser_at_declaration(const gs_parser *parser);
gs_ptx_variable *gs_parse_parameter(gs_parser *parser);
void gs_parse_declaration(gs_parser *parser, const char *linkage);

/* parse_debug.c: each starts after its directive's name. */
void gs_parse_file(gs_parser *parser);
void gs_parse_location(gs_parser *parser);
void gs_parse_section(gs_parser *parser);

/* parse_function.c */
void gs_parse_function(gs_parser *parser, const char *linkage);
/* Returns the text from the next token through the next ';'. */
const char *gs_parse_raw_directive(gs_parser *parser);
#endif
