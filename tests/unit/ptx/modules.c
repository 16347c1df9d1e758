#include "modules.h"

#include <string.h>

#include "ptx/print.h"

gs_ptx_module *parsed(const char *text)
{
    gs_problem problem;
    gs_ptx_module *module = gs_ptx_parse(text, strlen(text), &problem);
    if (!module)
        fail_msg("%s", problem.message);
    return module;
}

const gs_ptx_function *last_function(const gs_ptx_module *module)
{
    return module->functions.items[module->functions.count - 1];
}

void print_module(gs_text *out, const gs_ptx_module *module)
{
    gs_ptx_print_header(out, module, module->version);
    GS_EACH (const gs_ptx_variable *, variable, module->variables) {
        gs_ptx_print_variable(out, *variable);
        gs_text_puts(out, ";\n");
    }
    GS_EACH (gs_ptx_function *, function, module->functions) {
        gs_ptx_print_signature(out, *function);
        gs_text_puts(out, (*function)->has_body ? "\n{\n" : ";\n");
        gs_ptx_print_declarations(out, *function);
        GS_EACH (const gs_ptx_statement, statement, (*function)->statements)
            gs_ptx_print_statement(out, statement);
        gs_text_puts(out, (*function)->has_body ? "}\n" : "");
    }
}
