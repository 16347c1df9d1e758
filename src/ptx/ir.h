/* ir.h: a parsed PTX module. It lives in one arena and never changes after parsing.
 *
 * Scopes are resolved by the parser: registers, labels and variables of inner scopes belong to their function and
 * have unique names, so a pass can put code anywhere. Only a call's .param variables stay inside their braces. */
#ifndef GS_PTX_IR_H
#define GS_PTX_IR_H
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/string_map.h"
#include "ptx/facts.h"
#include "ptx/parse.h"

typedef struct gs_ptx_function gs_ptx_function;

typedef struct {
    const char *name;
    const char *source_name; /* before it was made unique */
    const char *linkage;     /* ".visible", ".extern", ".weak", ".common" or "" */
    const char *qualifiers;  /* all between the linkage and the name: ".shared .align 4 .b8" */
    const char *type;        /* ".v4 .f32" */
    const char *dimensions;  /* "[4][8]" or "" */
    const char *initialiser; /* or NULL */
    gs_ptx_space space;
    uint64_t size_bytes; /* 0 if a dimension is left open */
    uint32_t element_bytes, alignment_bytes;
    uint32_t range;       /* N of "%r<N>", else 0 */
    bool is_pointer;      /* a parameter marked .ptr */
    bool names_symbols;   /* its initialiser holds addresses */
    bool is_module_level; /* else it belongs to a function */
} gs_ptx_variable;

typedef struct {
    const char *name;
    const gs_ptx_variable *declaration;
    uint32_t index; /* among its function's registers */
    uint32_t bits;  /* 1 for a predicate */
} gs_ptx_register;

typedef struct {
    const char *name;
    size_t statement;
} gs_ptx_label;

typedef enum {
    GS_PTX_NAME, /* a special register, "_", or a floating-point literal */
    GS_PTX_REGISTER,
    GS_PTX_INTEGER,
    GS_PTX_VARIABLE, /* its address plus `value` */
    GS_PTX_FUNCTION,
    GS_PTX_LABEL,
    GS_PTX_ADDRESS, /* [items[0] + value], or [items...] of a texture or tensor */
    GS_PTX_VECTOR,  /* {items...} */
    GS_PTX_LIST,    /* (items...) of a call */
    GS_PTX_PAIR,    /* items[0]|items[1] */
} gs_ptx_operand_kind;

typedef struct gs_ptx_operand {
    gs_ptx_operand_kind kind;
    char prefix; /* '!', '-' or 0 */
    uint16_t count;
    int64_t value;
    const char *suffix; /* ".x", ".b0", ".unified" or NULL */
    union {
        const char *name;
        const gs_ptx_register *reg;
        const gs_ptx_variable *variable;
        const gs_ptx_function *function;
        const gs_ptx_label *label;
        struct gs_ptx_operand *items;
    };
} gs_ptx_operand;

typedef struct gs_ptx_location {
    uint32_t file, line, column;
    const char *function_label; /* of an inlined function's name in .debug_str, or NULL */
    uint32_t function_offset;
    const struct gs_ptx_location *inlined_at;
} gs_ptx_location;

typedef enum {
    GS_PTX_INSTRUCTION,
    GS_PTX_LABEL_HERE,
    GS_PTX_TARGETS,     /* .branchtargets, whose operands are labels */
    GS_PTX_DECLARATION, /* of a .param variable */
    GS_PTX_DIRECTIVE,   /* any other, kept as text */
    GS_PTX_OPEN_SCOPE,
    GS_PTX_CLOSE_SCOPE,
} gs_ptx_statement_kind;

typedef struct {
    gs_ptx_statement_kind kind;
    uint32_t ptx_line;
    const gs_ptx_location *location; /* or NULL */
    union {
        const char *text; /* "ld.global.f32", or a whole directive */
        const gs_ptx_label *label;
        const gs_ptx_variable *variable;
    };
    const gs_ptx_facts *facts;
    const gs_ptx_register *guard; /* or NULL */
    bool guard_is_negated;
    uint16_t operand_count;
    gs_ptx_operand *operands;
} gs_ptx_statement;

typedef GS_VECTOR(const gs_ptx_variable *) gs_ptx_variables;

typedef struct {
    const char *name;      /* ".maxntid" */
    const char *arguments; /* "128, 1, 1" */
} gs_ptx_tuning;

struct gs_ptx_function {
    const char *name;
    const char *linkage;
    bool is_kernel, has_body;
    uint32_t link_unit; /* which of several separately compiled units defines it */
    const gs_ptx_function *alias_of;
    gs_ptx_variables results, parameters;
    GS_VECTOR(gs_ptx_tuning) tunings;
    gs_ptx_variables declarations;          /* of registers and variables, from every scope */
    GS_VECTOR(gs_ptx_register *) registers; /* those that are used */
    GS_VECTOR(gs_ptx_statement) statements;
};

typedef GS_VECTOR(char) gs_ptx_bytes;

struct gs_ptx_module {
    uint32_t version;      /* 84 for 8.4 */
    uint32_t architecture; /* 90 for sm_90a */
    uint32_t address_bits;
    const char *target; /* without "debug" */
    GS_VECTOR(const char *) pragmas;
    gs_ptx_variables variables;
    GS_VECTOR(gs_ptx_function *) functions;
    gs_string_map function_by_name;
    gs_string_map file_by_number;       /* uint32_t -> path */
    gs_ptx_bytes debug_strings;         /* the .debug_str section */
    gs_string_map debug_string_offsets; /* label -> size_t */
    gs_arena arena;
};

/* A missing operand or item reads as the name "_", so that malformed code needs no special care. */
const gs_ptx_operand *gs_ptx_operand_at(const gs_ptx_statement *statement, size_t index);
const gs_ptx_operand *gs_ptx_item_at(const gs_ptx_operand *operand, size_t index);
bool gs_ptx_has_items(const gs_ptx_operand *operand);

/* Visits each operand that has no items of its own. */
typedef void gs_ptx_leaf_visitor(const gs_ptx_operand *leaf, void *context);
void gs_ptx_each_leaf(const gs_ptx_operand *operand, gs_ptx_leaf_visitor *visit, void *context);

/* The operand that the instruction writes, or NULL. */
const gs_ptx_operand *gs_ptx_destination(const gs_ptx_statement *statement);
/* Visits the leaves of all its other operands. */
void gs_ptx_each_read(const gs_ptx_statement *statement, gs_ptx_leaf_visitor *visit, void *context);
/* Whether it is an instruction that reads the register, in an operand or as its guard. */
bool gs_ptx_reads(const gs_ptx_statement *statement, const gs_ptx_register *reg);
/* Whether it is an instruction whose opcode is `name` and some modifiers. */
bool gs_ptx_is_named(const gs_ptx_statement *statement, const char *name);
/* What a call calls: a function, or a register. */
const gs_ptx_operand *gs_ptx_callee(const gs_ptx_statement *call);
/* GS_PTX_OTHER for a statement that is no instruction. */
gs_ptx_operation gs_ptx_operation_of(const gs_ptx_statement *statement);

static inline bool gs_ptx_is_plain_register(const gs_ptx_operand *operand)
{
    return operand->kind == GS_PTX_REGISTER && !operand->prefix && !operand->suffix && !operand->value;
}

/* These return NULL for what the module does not name. */
const char *gs_ptx_file_of(const gs_ptx_module *module, const gs_ptx_location *location);
const char *gs_ptx_inlined_function_of(const gs_ptx_module *module, const gs_ptx_location *location);
#endif
