#include "libraries/footprint.h"

#include <limits.h>

static uint64_t magnitude(int64_t number)
{
    return number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
}

static uint64_t limited_product(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) || product > GS_HUGE_BYTES ? GS_HUGE_BYTES : product;
}

static uint64_t bytes_of(const gs_operand *operand, uint64_t elements)
{
    uint64_t bits = limited_product(elements, operand->element_bits);
    return bits == GS_HUGE_BYTES ? GS_HUGE_BYTES : (bits + CHAR_BIT - 1) / CHAR_BIT;
}

gs_footprint gs_footprint_of(const gs_operand *operand)
{
    uint64_t below = 0;
    uint64_t span = 1;
    for (uint32_t i = 0; i < operand->axis_count; i++) {
        const gs_axis *axis = &operand->axes[i];
        if (axis->count <= 0)
            return (gs_footprint){0};
        uint64_t reach = limited_product(magnitude(axis->stride), (uint64_t)axis->count - 1);
        span += reach;
        below += axis->stride < 0 ? reach : 0;
    }
    return (gs_footprint){below ? bytes_of(operand, below) : 0, bytes_of(operand, span)};
}

void gs_append_grouped(gs_text *text, int64_t number)
{
    enum { GROUP = 1000 };
    if (magnitude(number) < GROUP) {
        gs_text_printf(text, "%d", (int)number);
        return;
    }
    gs_append_grouped(text, number / GROUP);
    gs_text_printf(text, ",%03u", (unsigned)(magnitude(number) % GROUP));
}

static void append_factor(gs_text *text, const char *name, int64_t value)
{
    gs_text_printf(text, "%s%s%s", value < 0 ? "|" : "", name ? name : "", name ? " " : "");
    gs_append_grouped(text, value);
    gs_text_puts(text, value < 0 ? "|" : "");
}

/* Writes how many elements the first `count` axes span. Returns whether that is a sum. */
static bool append_span(gs_text *text, const gs_axis *axes, uint32_t count)
{
    while (count && axes[count - 1].count == 1)
        count--;
    if (!count) {
        gs_text_puts(text, "1");
        return false;
    }
    const gs_axis *outer = &axes[count - 1];
    uint64_t inner =
        gs_footprint_of(&(gs_operand){.element_bits = CHAR_BIT, .axes = axes, .axis_count = count - 1}).size_bytes;
    if (magnitude(outer->stride) == inner) {
        if (inner > 1) {
            append_factor(text, outer->stride_name, outer->stride);
            gs_text_puts(text, " x ");
        }
        append_factor(text, outer->count_name, outer->count);
        return false;
    }
    if (!outer->stride)
        return append_span(text, axes, count - 1);
    append_factor(text, outer->stride_name, outer->stride);
    gs_text_puts(text, " x (");
    append_factor(text, outer->count_name, outer->count);
    gs_text_puts(text, " - 1) + ");
    append_span(text, axes, count - 1);
    return true;
}

void gs_append_arithmetic(gs_text *text, const gs_operand *operand)
{
    gs_text span = {0};
    bool is_sum = append_span(&span, operand->axes, operand->axis_count);
    uint64_t size_bytes = gs_footprint_of(operand).size_bytes;
    const gs_axis *only = operand->axis_count == 1 ? operand->axes : NULL;
    if (only && only->count_name && only->stride == 1 && operand->element_bits == CHAR_BIT) {
        gs_text_printf(text, "%s ", only->count_name);
    } else if (operand->axis_count && !span.failed) {
        gs_text_printf(text, is_sum && operand->element_bits != CHAR_BIT ? "(%s)" : "%s", span.bytes);
        if (operand->element_bits % CHAR_BIT)
            gs_text_printf(text, " x %u bits", operand->element_bits);
        else if (operand->element_bits != CHAR_BIT)
            gs_text_printf(text, " x %u", operand->element_bits / CHAR_BIT);
        gs_text_puts(text, " = ");
    }
    gs_text_puts(text, size_bytes == GS_HUGE_BYTES ? "over " : "");
    gs_append_grouped(text, (int64_t)size_bytes);
    gs_text_puts(text, size_bytes == 1 ? " byte" : " bytes");
    gs_text_release(&span);
}
