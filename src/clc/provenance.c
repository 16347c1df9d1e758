#include "clc/provenance.h"

#include "clc/builtins.h"
#include "clc/origin.h"
#include "clc/survey.h"

/* A mask or a modulus below this leaves an address's alignment, which leads to no other object. */
enum { MAX_ALIGNMENT = 1 << 16 };

typedef struct {
    gs_clc_function *function;
    gs_provenance stored_anywhere; /* through a pointer whose object is not known */
    gs_provenance stored_at_all;
    bool has_changed;
} tracing;

static const gs_provenance unset = {0};
static const gs_provenance plain = {.is_set = true};
static const gs_provenance mixed = {.is_set = true, .is_mixed = true};
static const gs_provenance unknown = {.is_set = true, .is_mixed = true, .has_unknown = true};

static bool has_address(gs_provenance value)
{
    return value.plus || value.minus || value.is_mixed;
}

static bool is_same(gs_provenance a, gs_provenance b)
{
    return a.plus == b.plus && a.minus == b.minus && a.is_set == b.is_set && a.is_null == b.is_null &&
           a.is_mixed == b.is_mixed && a.has_unknown == b.has_unknown && a.is_moved == b.is_moved;
}

/* For any operation but a sum. */
static gs_provenance blend(gs_provenance a, gs_provenance b)
{
    return (gs_provenance){.is_set = true,
                           .is_mixed = has_address(a) || has_address(b),
                           .has_unknown = a.has_unknown || b.has_unknown,
                           .is_moved = a.is_moved || b.is_moved};
}

static gs_provenance either(gs_provenance a, gs_provenance b)
{
    if (!a.is_set || (a.is_null && b.is_set))
        return b;
    if (!b.is_set || b.is_null)
        return a;
    if (a.plus != b.plus || a.minus != b.minus || a.is_mixed || b.is_mixed)
        return blend(a, b);
    a.is_moved |= b.is_moved;
    return a;
}

static gs_provenance negate(gs_provenance value)
{
    gs_clc_variable *plus = value.plus;
    value.plus = value.minus;
    value.minus = plus;
    return value;
}

static gs_provenance add(gs_provenance a, gs_provenance b)
{
    if (!a.is_set || !b.is_set)
        return unset;
    if (!has_address(a) || !has_address(b))
        return has_address(a) ? a : has_address(b) ? b : plain;
    if (a.plus && a.plus == b.minus)
        a.plus = b.minus = NULL;
    if (b.plus && b.plus == a.minus)
        b.plus = a.minus = NULL;
    gs_provenance sum = {.plus = a.plus ? a.plus : b.plus, .minus = a.minus ? a.minus : b.minus, .is_set = true};
    if (a.is_mixed || b.is_mixed || (a.plus && b.plus) || (a.minus && b.minus))
        sum = blend(a, b);
    sum.is_moved = has_address(sum);
    return sum;
}

static void assign(tracing *work, gs_provenance *cell, gs_provenance value)
{
    value = either(*cell, value);
    work->has_changed |= !is_same(*cell, value);
    *cell = value;
}

static bool is_pointer_argument(const gs_clc_variable *variable)
{
    return variable->position && variable->function->routine->is_kernel && variable->declaration->is_pointer;
}

static gs_provenance *contents_at(gs_provenance address)
{
    if (!address.plus || address.minus)
        return NULL;
    return is_pointer_argument(address.plus) ? &address.plus->pointee : &address.plus->value;
}

static bool is_followed(gs_clc_space space)
{
    return space != GS_IN_GLOBAL && space != GS_IN_CONSTANT;
}

static gs_provenance load(const tracing *work, gs_provenance address, gs_clc_space space)
{
    const gs_provenance *contents = contents_at(address);
    if (!address.is_set || !is_followed(space))
        return plain;
    return contents ? blend(*contents, work->stored_anywhere) : blend(work->stored_at_all, plain);
}

static void store(tracing *work, gs_provenance address, gs_clc_space space, gs_provenance value)
{
    gs_provenance *contents = contents_at(address);
    if (has_address(value) && space != GS_IN_PRIVATE && space != GS_IN_LOCAL)
        work->function->routine->needs |= GS_REVEALS_ADDRESSES;
    if (!address.is_set || !is_followed(space) || !has_address(value))
        return;
    assign(work, contents ? contents : &work->stored_anywhere, value);
    assign(work, &work->stored_at_all, value);
}

static gs_provenance address_of_variable(gs_clc_variable *variable)
{
    return variable && !variable->declaration->is_pointer ? (gs_provenance){.plus = variable, .is_set = true} : mixed;
}

/* Whether only its name reaches it, so that it holds nothing but what is assigned to that. */
static bool is_scalar(const gs_clc_variable *variable)
{
    const gs_clc_node *declaration = variable->declaration;
    return !variable->may_change_unseen && !declaration->is_array && declaration->type.kind != CXType_Record &&
           declaration->type.kind != CXType_ExtVector;
}

static void assign_variable(tracing *work, gs_clc_variable *variable, gs_provenance value)
{
    if (is_scalar(variable))
        assign(work, &variable->value, value);
    else if (!variable->declaration->is_pointer)
        store(work, address_of_variable(variable), gs_space_of(variable->declaration->type), value);
}

static gs_provenance mark(const gs_provenance **moved, gs_provenance pointer)
{
    if (pointer.is_moved) {
        gs_provenance *kept = GS_NEW(&gs_clc_arena, gs_provenance, 1);
        *kept = *moved ? either(**moved, pointer) : pointer;
        *moved = kept;
    }
    return pointer;
}

static gs_provenance evaluate(tracing *work, gs_clc_node *node);

static gs_provenance address_of(tracing *work, gs_clc_node *lvalue)
{
    if (lvalue->kind == GS_NODE_NAME)
        return address_of_variable(gs_variable_of(work->function, lvalue));
    if (!gs_container(lvalue) && !gs_pointer_to(lvalue)) {
        /* Such as the result of a call, or a compound literal. */
        store(work, mixed, GS_IN_PRIVATE, evaluate(work, lvalue));
        return unknown;
    }
    gs_provenance address =
        gs_container(lvalue) ? address_of(work, gs_container(lvalue)) : evaluate(work, gs_pointer_to(lvalue));
    return mark(&lvalue->moved_address,
                lvalue->kind == GS_NODE_SUBSCRIPT ? add(address, evaluate(work, gs_index(lvalue))) : address);
}

static gs_provenance take_address(tracing *work, gs_clc_node *lvalue)
{
    gs_provenance address = address_of(work, lvalue);
    if (address.plus)
        address.plus->is_addressed = true;
    return address;
}

/* A pointer that is read from memory has lost its object. */
static gs_provenance evaluate_lvalue(tracing *work, gs_clc_node *lvalue)
{
    const gs_clc_variable *variable = gs_variable_of(work->function, lvalue);
    if (variable && is_scalar(variable))
        return variable->value;
    if (lvalue->kind == GS_NODE_NAME && !variable)
        return lvalue->is_pointer ? unknown : plain;
    gs_provenance address = address_of(work, lvalue);
    return lvalue->is_pointer ? unknown : load(work, address, gs_space_of(lvalue->type));
}

static gs_provenance write_lvalue(tracing *work, gs_clc_node *lvalue, gs_provenance value)
{
    gs_clc_variable *variable = gs_variable_of(work->function, lvalue);
    if (variable)
        assign_variable(work, variable, value);
    else
        store(work, address_of(work, lvalue), gs_space_of(lvalue->type), lvalue->is_pointer ? plain : value);
    return value;
}

static gs_provenance measure(const tracing *work, const gs_clc_node *pointer, gs_provenance number)
{
    if (has_address(number))
        work->function->program->measured_spaces |= 1U << gs_pointee_space(pointer);
    return number;
}

static gs_provenance evaluate_conversion(tracing *work, gs_clc_node *node)
{
    gs_clc_node *operand = gs_last(node);
    if (operand->is_array)
        return take_address(work, operand);
    gs_provenance value = evaluate(work, operand);
    if (node->type.kind == CXType_Bool)
        return plain;
    if (operand->is_pointer && !node->is_pointer)
        return value.is_null ? plain : measure(work, operand, value);
    return node->is_pointer && !operand->is_pointer && value.is_set && !has_address(value) ? unknown : value;
}

static gs_provenance combine(const gs_clc_node *node, gs_provenance left, gs_provenance right)
{
    char sign = node->sign[0];
    long long constant = 0;
    if (sign == '+' || sign == '-')
        return add(left, sign == '+' ? right : negate(right));
    bool is_test = sign == '=' || sign == '!' || (strchr("&|", sign) && node->sign[1] == sign) ||
                   (strchr("<>", sign) && node->sign[1] != sign);
    if (is_test || (!has_address(left) && !has_address(right)))
        return plain;
    if ((sign != '&' && sign != '%') || !gs_evaluate(gs_last(node)->cursor, &constant))
        return blend(left, right);
    if (constant >= 0 && constant < MAX_ALIGNMENT)
        return plain;
    return sign == '&' && constant < 0 && constant > -MAX_ALIGNMENT ? left : blend(left, right);
}

static gs_provenance evaluate_operator(tracing *work, gs_clc_node *node)
{
    if (node->kind == GS_NODE_ADDRESS)
        return take_address(work, gs_first(node));
    if (node->kind == GS_NODE_ASSIGNMENT)
        return write_lvalue(work, gs_first(node), evaluate(work, gs_last(node)));
    gs_provenance left = evaluate(work, gs_first(node));
    if (node->children.count == 1) {
        if (node->kind == GS_NODE_STEP || node->sign[0] == '+')
            return left;
        return node->sign[0] == '-' ? negate(left) : node->sign[0] == '!' ? plain : blend(left, plain);
    }
    gs_provenance right = evaluate(work, gs_last(node));
    gs_provenance result = node->kind == GS_NODE_COMMA ? right : combine(node, left, right);
    if (node->kind == GS_NODE_DIFFERENCE && gs_last(node)->is_pointer)
        return measure(work, gs_last(node), result);
    return node->kind == GS_NODE_UPDATE ? write_lvalue(work, gs_first(node), result) : result;
}

/* It may return any of its numbers or what its pointers point to, and may store those there. */
static gs_provenance evaluate_builtin(tracing *work, gs_clc_node *call, const gs_provenance *arguments)
{
    const char *name = gs_name_of_callee(work->function, call);
    size_t last = call->children.count - 1;
    if (gs_starts_with(name, "as_") && last == 1 && gs_last(call)->is_pointer)
        return measure(work, gs_last(call), arguments[1]);
    gs_clc_transfer transfer;
    if (gs_measure_transfer(call, name, &transfer))
        mark(&call->moved_value, add(arguments[last], blend(arguments[last - 1], plain)));
    gs_provenance result = plain;
    for (size_t i = 1; i <= last; i++) {
        const gs_clc_node *argument = call->children.items[i];
        result =
            blend(result, argument->is_pointer ? load(work, arguments[i], gs_pointee_space(argument)) : arguments[i]);
    }
    for (size_t i = 1; i <= last; i++)
        if (call->children.items[i]->is_pointer)
            store(work, arguments[i], gs_pointee_space(call->children.items[i]), result);
    if (gs_starts_with(name, "write_") || strcmp(name, "printf") == 0)
        store(work, unknown, GS_IN_GLOBAL, result);
    return call->is_pointer ? unknown : result;
}

static gs_provenance evaluate_call(tracing *work, gs_clc_node *call)
{
    gs_provenance *arguments = GS_NEW(&gs_clc_arena, gs_provenance, call->children.count);
    for (size_t i = 1; i < call->children.count; i++)
        arguments[i] = evaluate(work, call->children.items[i]);
    const gs_clc_routine *callee = gs_routine_of(work->function->program, gs_clang.getCursorReferenced(call->cursor));
    if (!callee)
        return evaluate_builtin(work, call, arguments);
    GS_EACH (gs_clc_variable *, variable, callee->definition->declared)
        if ((*variable)->position && (*variable)->position < call->children.count)
            assign_variable(work, *variable, arguments[(*variable)->position]);
    return callee->result;
}

/* Statements, lists and literals. A block has the value of its last statement. */
static gs_provenance evaluate_other(tracing *work, gs_clc_node *node)
{
    gs_provenance result = plain;
    GS_EACH (gs_clc_node *, child, node->children) {
        gs_provenance value = evaluate(work, *child);
        result = node->kind == GS_NODE_BLOCK ? value : (*child)->is_pointer ? result : blend(result, value);
    }
    return node->is_pointer ? unknown : result;
}

static gs_provenance evaluate_value(tracing *work, gs_clc_node *node)
{
    bool may_be_null = node->is_pointer && (!node->children.count || !gs_last(node)->is_pointer);
    if (may_be_null && gs_origin_of_pointer(node, work->function->unit->lines.text).kind == GS_FROM_NULL)
        return (gs_provenance){.is_set = true, .is_null = true};
    switch (node->kind) {
    case GS_NODE_SIZEOF:
        return plain;
    case GS_NODE_IMPLICIT:
    case GS_NODE_CAST:
        return evaluate_conversion(work, node);
    case GS_NODE_CALL:
        return evaluate_call(work, node);
    case GS_NODE_CHOICE:
        evaluate(work, gs_first(node));
        return either(evaluate(work, node->children.items[1]), evaluate(work, gs_last(node)));
    case GS_NODE_RETURN:
        assign(work, &work->function->routine->result, evaluate(work, gs_first(node)));
        return plain;
    default:
        return node->sign ? evaluate_operator(work, node) : evaluate_other(work, node);
    }
}

static gs_provenance evaluate(tracing *work, gs_clc_node *node)
{
    if (node->kind == GS_NODE_DECLARATION) {
        gs_clc_node *value = gs_initialiser(node);
        while (value && node->is_pointer && value->kind == GS_NODE_LIST)
            value = gs_first(value);
        if (value)
            assign_variable(work, gs_variable_of(work->function, node), evaluate(work, value));
        return plain;
    }
    bool is_lvalue = node->kind == GS_NODE_NAME || gs_container(node) || gs_pointer_to(node);
    if (is_lvalue && node->kind != GS_NODE_PARENTHESES)
        return evaluate_lvalue(work, node);
    gs_provenance value = is_lvalue ? evaluate(work, gs_first(node)) : evaluate_value(work, node);
    return node->is_pointer ? mark(&node->moved_value, value) : value;
}

static void trace_function(tracing *work, gs_clc_function *function)
{
    work->function = function;
    GS_EACH (gs_clc_variable *, variable, function->declared)
        if ((*variable)->position && function->routine->is_kernel)
            assign_variable(work, *variable,
                            is_pointer_argument(*variable) ? (gs_provenance){.plus = *variable, .is_set = true}
                                                           : plain);
    evaluate(work, function->body);
}

void gs_trace_provenance(gs_clc_program *program, gs_clc_function **functions, size_t count)
{
    tracing work = {.has_changed = program->turns_pointers_into_numbers};
    while (work.has_changed) {
        work.has_changed = false;
        for (size_t i = 0; i < count; i++)
            if (functions[i]->body && functions[i]->routine->is_reachable)
                trace_function(&work, functions[i]);
    }
}
