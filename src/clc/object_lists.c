#include "clc/object_lists.h"

#include "clc/abi.h"
#include "clc/bounds.h"
#include "clc/provenance.h"
#include "clc/survey.h"

static const char *name_of(const gs_clc_variable *variable)
{
    return gs_clang_string(gs_clang.getCursorSpelling(variable->declaration->cursor));
}

/* A kernel's parameter stands for what it points to. */
static bool is_argument(const gs_clc_variable *variable)
{
    return variable->position && variable->declaration->is_pointer && variable->function->routine->is_kernel;
}

static gs_clc_space space_of(const gs_clc_variable *variable)
{
    return is_argument(variable) ? gs_pointee_space(variable->declaration) : gs_space_of(variable->declaration->type);
}

static bool has_extent(CXType type)
{
    return type.kind != CXType_OCLSampler && gs_clang.Type_getSizeOf(type) > 0;
}

static void list(gs_clc_variable *variable)
{
    gs_clc_function *function = variable->function;
    const gs_clc_node *declaration = variable->declaration;
    /* The entry is filled by a second variable in the same declaration, which is not possible for a static one. */
    bool is_static = gs_clang.Cursor_getStorageClass(declaration->cursor) != CX_SC_None;
    if (variable->place_in_list || is_static || !(is_argument(variable) || has_extent(declaration->type)))
        return;
    *GS_CLC_PUSH(function->listed) = variable;
    variable->place_in_list = function->listed.count;
}

void gs_list_measured_variables(gs_clc_function *function)
{
    GS_EACH (gs_clc_variable *, variable, function->declared)
        if ((*variable)->is_addressed && !is_argument(*variable) &&
            gs_is_measured(function->program, space_of(*variable)))
            list(*variable);
}

const char *gs_bounds_of_destination(const gs_clc_function *function, const gs_provenance *pointer, gs_clc_space space)
{
    const gs_clc_variable *object = !pointer || pointer->minus ? NULL : pointer->plus;
    if (!object || object->function != function || space_of(object) != space)
        return NULL;
    if (is_argument(object))
        return GS_CLC_FORMAT("%s" GS_AS_GIVEN, object->shadow);
    return object->place_in_list ? GS_CLC_FORMAT("gpusan_variables[%zu]", object->place_in_list - 1) : NULL;
}

void gs_declare_argument_list(gs_text *top, gs_clc_function *kernel, gs_clc_node *const *bounded, size_t count)
{
    gs_text filling = {0};
    size_t listed = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = name_of(gs_variable_of(kernel, bounded[i]));
        if (bounded[i]->is_pointer && *name && gs_pointee_space(bounded[i]) != GS_IN_LOCAL)
            gs_text_printf(&filling, "gpusan_arguments[%zu] = gpusan_argument((size_t)%s, gpusan_launch.of[%zu]); ",
                           listed++, name, count + i);
    }
    const char *stores = gs_clc_keep(&filling).start;
    if (!listed)
        return;
    gs_text_puts(top, "gpusan_frame gpusan_outermost; ");
    if (kernel->routine->needs & GS_NEEDS_ARGUMENT_LIST)
        gs_text_printf(top,
                       "local gpusan_bounds gpusan_arguments[%zu]; if (gpusan_is_first()) { %s} "
                       "gpusan_await_first(); "
                       "gpusan_outermost = (gpusan_frame){0, 0, gpusan_arguments, %zu}; "
                       "gpusan_here.frame = &gpusan_outermost; gpusan_here.mode |= GPUSAN_LISTS_OBJECTS; ",
                       listed, stores, listed);
    else
        gs_text_printf(top,
                       "gpusan_bounds gpusan_arguments[%zu]; if (!GPUSAN_IS_ON_HOST) { "
                       "gpusan_here.frame = &gpusan_outermost; "
                       "if (__builtin_expect(gpusan_here.mode & GPUSAN_LISTS_OBJECTS, 0)) { %s"
                       "gpusan_outermost = (gpusan_frame){0, gpusan_arguments, 0, %zu}; } } ",
                       listed, stores, listed);
}

/* Local objects lie side by side, so an overflow of one can land in the next. */
static void list_local_neighbours(gs_clc_function *kernel)
{
    size_t count = 0;
    GS_EACH (gs_clc_variable *, variable, kernel->declared)
        count += (*variable)->is_used && space_of(*variable) == GS_IN_LOCAL;
    GS_EACH (gs_clc_variable *, variable, kernel->declared)
        if (count > 1 && (*variable)->is_used && space_of(*variable) == GS_IN_LOCAL)
            list(*variable);
}

/* Attributes may follow a declarator. */
static uint32_t end_of_declarator(const gs_clc_function *function, const gs_clc_node *declaration)
{
    const char *text = function->unit->lines.text;
    uint32_t end = declaration->end;
    for (int depth = 0; text[end] && (depth > 0 || !strchr(",;", text[end])); end++)
        depth += (text[end] == '(') - (text[end] == ')');
    return end;
}

static void fill_entry(gs_text *top, gs_clc_function *function, const gs_clc_variable *variable)
{
    size_t index = variable->place_in_list - 1;
    const char *bounds = is_argument(variable)
                             ? variable->shadow
                             : gs_bounds_of_name(function, name_of(variable), variable->declaration->type);
    if (variable->position) {
        gs_text_printf(top, "gpusan_variables[%zu] = %s; ", index, bounds);
        return;
    }
    uint32_t end = end_of_declarator(function, variable->declaration);
    gs_edit_replace(&function->unit->edits, variable->declaration, end, end,
                    GS_CLC_FORMAT(", *gpusan_v%zu = (gpusan_variables[%zu] = %s, (__typeof__(gpusan_v%zu))0)", index,
                                  index, bounds, index));
}

/* Lists the program's constants that the function can name. Returns the new count of entries. */
static size_t fill_constants(gs_text *top, gs_clc_function *function, size_t count)
{
    GS_EACH (CXCursor, variable, function->unit->variables) {
        CXType type = gs_clang.getCanonicalType(gs_clang.getCursorType(*variable));
        bool is_defined = !gs_clang.Cursor_isNull(gs_clang.Cursor_getVarDeclInitializer(*variable));
        if (is_defined && has_extent(type) &&
            gs_clang_offset(gs_clang.getCursorLocation(*variable)) < function->node->start)
            gs_text_printf(top, "gpusan_variables[%zu] = %s; ", count++,
                           gs_bounds_of_name(function, gs_clang_string(gs_clang.getCursorSpelling(*variable)), type));
    }
    return count;
}

void gs_declare_variable_list(gs_text *top, gs_clc_function *function)
{
    gs_clc_routine *routine = function->routine;
    if (routine->is_kernel && routine->needs & GS_CHECKS_LOCAL_MEMORY)
        list_local_neighbours(function);
    gs_text filling = {0};
    size_t count = function->listed.count;
    GS_EACH (gs_clc_variable *, variable, function->listed)
        fill_entry(&filling, function, *variable);
    if (routine->is_reachable && function->program->measured_spaces & 1U << GS_IN_CONSTANT)
        count = fill_constants(&filling, function, count);
    const char *stores = gs_clc_keep(&filling).start;
    if (!count)
        return;
    routine->private_bytes += count * sizeof(gs_clc_object);
    gs_text_printf(top,
                   "gpusan_bounds gpusan_variables[%zu] = {{0, 0, 0}}; %sconst gpusan_frame gpusan_own = "
                   "{gpusan_here.mode & GPUSAN_LISTS_OBJECTS ? gpusan_here.frame : 0, gpusan_variables, 0, %zu}; "
                   "gpusan_here.frame = &gpusan_own; gpusan_here.mode |= GPUSAN_LISTS_OBJECTS; ",
                   count, stores, count);
}
