#include "ptx/print.h"

#include <inttypes.h>

void gs_ptx_print_header(gs_text *out, const gs_ptx_module *module, uint32_t version)
{
    gs_text_printf(out, ".version %u.%u\n.target %s\n.address_size %u\n", version / 10, version % 10, module->target,
                   module->address_bits);
    GS_EACH (const char *, pragma, module->pragmas)
        gs_text_printf(out, "%s\n", *pragma);
}

void gs_ptx_print_variable(gs_text *out, const gs_ptx_variable *variable)
{
    gs_text_printf(out, "%s%s%s %s", variable->linkage, *variable->linkage ? " " : "", variable->qualifiers,
                   variable->name);
    if (variable->range)
        gs_text_printf(out, "<%u>", variable->range);
    gs_text_puts(out, variable->dimensions);
    if (variable->initialiser)
        gs_text_printf(out, " = %s", variable->initialiser);
}

static void print_parameters(gs_text *out, const gs_ptx_variables *list, const char *before_each)
{
    gs_text_puts(out, "(");
    for (size_t i = 0; i < list->count; i++) {
        gs_text_printf(out, "%s%s", i ? "," : "", before_each);
        gs_ptx_print_variable(out, list->items[i]);
    }
    gs_text_puts(out, ")");
}

void gs_ptx_print_signature(gs_text *out, const gs_ptx_function *function)
{
    gs_text_printf(out, "%s%s%s ", function->linkage, *function->linkage ? " " : "",
                   function->is_kernel ? ".entry" : ".func");
    if (function->results.count) {
        print_parameters(out, &function->results, "");
        gs_text_puts(out, " ");
    }
    gs_text_puts(out, function->name);
    print_parameters(out, &function->parameters, "\n\t");
    GS_EACH (gs_ptx_tuning, tuning, function->tunings)
        gs_text_printf(out, "\n%s %s", tuning->name, tuning->arguments);
}

static void print_declaration(gs_text *out, const gs_ptx_variable *variable)
{
    gs_text_puts(out, "\t");
    gs_ptx_print_variable(out, variable);
    gs_text_puts(out, ";\n");
}

void gs_ptx_print_declarations(gs_text *out, const gs_ptx_function *function)
{
    GS_EACH (const gs_ptx_variable *, variable, function->declarations)
        print_declaration(out, *variable);
}

static void print_sequence(gs_text *out, const gs_ptx_operand *items, size_t count, const char *separator)
{
    for (size_t i = 0; i < count; i++) {
        if (i)
            gs_text_puts(out, separator);
        gs_ptx_print_operand(out, &items[i]);
    }
}

static void print_items(gs_text *out, const gs_ptx_operand *operand, const char *opener, const char *closer)
{
    gs_text_puts(out, opener);
    print_sequence(out, operand->items, operand->count, operand->kind == GS_PTX_PAIR ? "|" : ", ");
    if (operand->value)
        gs_text_printf(out, "+%" PRId64, operand->value);
    gs_text_puts(out, closer);
}

static void print_unadorned(gs_text *out, const gs_ptx_operand *operand)
{
    switch (operand->kind) {
    case GS_PTX_NAME:
        gs_text_puts(out, operand->name);
        break;
    case GS_PTX_REGISTER:
        gs_text_puts(out, operand->reg->name);
        break;
    case GS_PTX_INTEGER:
        gs_text_printf(out, "%" PRId64, operand->value);
        break;
    case GS_PTX_VARIABLE:
        gs_text_puts(out, operand->variable->name);
        break;
    case GS_PTX_FUNCTION:
        gs_text_puts(out, operand->function->name);
        break;
    case GS_PTX_LABEL:
        gs_text_puts(out, operand->label->name);
        break;
    case GS_PTX_ADDRESS:
        print_items(out, operand, "[", "]");
        break;
    case GS_PTX_VECTOR:
        print_items(out, operand, "{", "}");
        break;
    case GS_PTX_LIST:
        print_items(out, operand, "(", ")");
        break;
    case GS_PTX_PAIR:
        print_items(out, operand, "", "");
        break;
    }
}

void gs_ptx_print_operand(gs_text *out, const gs_ptx_operand *operand)
{
    if (operand->prefix)
        gs_text_append(out, &operand->prefix, 1);
    print_unadorned(out, operand);
    if (operand->suffix)
        gs_text_puts(out, operand->suffix);
    if (operand->value && operand->kind != GS_PTX_INTEGER && !gs_ptx_has_items(operand))
        gs_text_printf(out, "+%" PRId64, operand->value);
}

static void print_with_operands(gs_text *out, const gs_ptx_statement *statement, const char *name)
{
    gs_text_puts(out, "\t");
    if (statement->guard)
        gs_text_printf(out, "@%s%s ", statement->guard_is_negated ? "!" : "", statement->guard->name);
    gs_text_puts(out, name);
    if (statement->operand_count)
        gs_text_puts(out, " ");
    print_sequence(out, statement->operands, statement->operand_count, ", ");
    gs_text_puts(out, ";\n");
}

void gs_ptx_print_statement(gs_text *out, const gs_ptx_statement *statement)
{
    switch (statement->kind) {
    case GS_PTX_INSTRUCTION:
        print_with_operands(out, statement, statement->text);
        break;
    case GS_PTX_TARGETS:
        print_with_operands(out, statement, ".branchtargets");
        break;
    case GS_PTX_LABEL_HERE:
        gs_text_printf(out, "%s:\n", statement->label->name);
        break;
    case GS_PTX_DECLARATION:
        print_declaration(out, statement->variable);
        break;
    case GS_PTX_DIRECTIVE:
        gs_text_printf(out, "\t%s\n", statement->text);
        break;
    case GS_PTX_OPEN_SCOPE:
        gs_text_puts(out, "\t{\n");
        break;
    case GS_PTX_CLOSE_SCOPE:
        gs_text_puts(out, "\t}\n");
        break;
    }
}
