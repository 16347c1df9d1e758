/* Several units in one text. */
#include <string.h>

#include "modules.h"

static const gs_ptx_function *function_named(const gs_ptx_module *module, const char *name)
{
    const gs_ptx_function *function = gs_string_map_get(&module->function_by_name, name, strlen(name));
    assert_non_null(function);
    return function;
}

static const gs_ptx_operand *named_by(const gs_ptx_module *module, const char *kernel, size_t statement)
{
    const gs_ptx_statement *instruction = &function_named(module, kernel)->statements.items[statement];
    return &instruction->operands[instruction->operand_count - 1];
}

static void declarations_meet_their_definitions(void **state)
{
    (void)state;
    gs_ptx_module *module =
        parsed(HEADER ".extern .func f; .extern .global .b8 v[];"
                      ".entry a() {" REGISTERS "call f; mov.u64 %rd1, v; }" HEADER
                      ".visible .func f { ret; } .visible .global .b8 v[20];" HEADER
                      ".extern .func f; .extern .global .b8 v[]; .entry b() {" REGISTERS "call f; mov.u64 %rd1, v; }");
    assert_true(named_by(module, "a", 0)->function->has_body);
    assert_ptr_equal(named_by(module, "a", 0)->function, named_by(module, "b", 0)->function);
    assert_int_equal(named_by(module, "a", 1)->variable->size_bytes, 20);
    assert_ptr_equal(named_by(module, "a", 1)->variable, named_by(module, "b", 1)->variable);
    assert_int_equal(module->variables.count, 1);
    gs_ptx_release(module);
}

static void a_strong_definition_beats_weak_ones(void **state)
{
    (void)state;
    gs_ptx_module *module = parsed(HEADER ".weak .func f { ret; } .weak .global .b8 v[9];" HEADER
                                          ".visible .func f { trap; ret; } .visible .global .b8 v[4];" HEADER
                                          ".weak .func f { ret; } .weak .global .b8 v[9];");
    assert_int_equal(function_named(module, "f")->statements.count, 2);
    assert_int_equal(module->variables.items[0]->size_bytes, 4);
    gs_ptx_release(module);
}

#define UNIT(linkage, kernel, size)                                                                                    \
    HEADER linkage " .func f { ret; }" linkage " .global .b8 v[" size "];"                                             \
                   ".entry " kernel "() {" REGISTERS "call f; mov.u64 %rd1, v; }"

static void private_names_stay_apart(void **state)
{
    (void)state;
    gs_ptx_module *module = parsed(UNIT("", "a", "1") UNIT("", "b", "2") UNIT(".visible", "c", "3") UNIT("", "d", "4"));
    const char *kernels[] = {"a", "b", "c", "d"};
    for (size_t i = 0; i < GS_COUNT_OF(kernels); i++) {
        const gs_ptx_variable *variable = named_by(module, kernels[i], 1)->variable;
        const gs_ptx_function *callee = named_by(module, kernels[i], 0)->function;
        assert_int_equal(variable->size_bytes, i + 1);
        assert_int_equal(strcmp(variable->name, "v") == 0, i == 2);
        assert_int_equal(strcmp(callee->name, "f") == 0, i == 2);
        assert_ptr_equal(function_named(module, callee->name), callee);
        for (size_t k = 0; k < i; k++)
            assert_string_not_equal(variable->name, named_by(module, kernels[k], 1)->variable->name);
    }
    gs_ptx_release(module);
}

#define LOCATED(kernel, file, letter)                                                                                  \
    ".entry " kernel "() { .loc 1 5 1, function_name $name, inlined_at 1 9 1\n ret; }\n"                               \
    ".file 1 \"" file "\"\n.section .debug_str { $name: .b8 " letter ", 0 }\n"

static void each_unit_has_its_own_files_and_strings(void **state)
{
    (void)state;
    gs_ptx_module *module = parsed(".version 8.0\n.target sm_90a\n.address_size 64\n" LOCATED("a", "a.cu", "120")
                                       HEADER LOCATED("b", "b.cu", "121"));
    const gs_ptx_location *a = function_named(module, "a")->statements.items[0].location;
    const gs_ptx_location *b = function_named(module, "b")->statements.items[0].location;
    assert_string_equal(gs_ptx_file_of(module, a), "a.cu");
    assert_string_equal(gs_ptx_file_of(module, b->inlined_at), "b.cu");
    assert_string_equal(gs_ptx_inlined_function_of(module, a), "x");
    assert_string_equal(gs_ptx_inlined_function_of(module, b), "y");
    assert_int_equal(module->version, 84);
    assert_string_equal(module->target, "sm_90a");
    gs_ptx_release(module);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(declarations_meet_their_definitions),
        cmocka_unit_test(a_strong_definition_beats_weak_ones),
        cmocka_unit_test(private_names_stay_apart),
        cmocka_unit_test(each_unit_has_its_own_files_and_strings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
