#include "libraries/operand_errors.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda/guard/library_calls.h"
#include "cuda/objects/notify.h"

enum { MAX_OPERAND_ERRORS = 8, OPERAND_NAME_BYTES = 64 };

typedef struct {
    gs_operand_error error;
    char name[OPERAND_NAME_BYTES];
    gs_text arithmetic;
    gs_text others; /* the arithmetic of later operands that are wrong in the same way */
} kept_error;

typedef struct gs_operand_errors {
    kept_error items[MAX_OPERAND_ERRORS];
    size_t count;
    uint32_t tickets[MAX_OPERAND_ERRORS];
    size_t operand_count;
} error_list;

static void explain(gs_text *text, const gs_operand *operand, const gs_operand_error *error)
{
    uint64_t offset = error->address - error->object.base;
    gs_text_printf(text, "%s needs ", operand->name);
    gs_append_arithmetic(text, operand);
    if (error->kind != GS_OUT_OF_BOUNDS) {
        gs_text_printf(text, ", and %s", error->remark ? error->remark : "points to freed memory");
    } else if ((int64_t)offset >= 0 && error->footprint.below_bytes > offset) {
        gs_text_puts(text, ", of which ");
        gs_append_grouped(text, (int64_t)error->footprint.below_bytes);
        gs_text_puts(text, " lie before its address, and has ");
        gs_append_grouped(text, (int64_t)offset);
        gs_text_puts(text, " there");
    } else {
        gs_text_puts(text, ", and has ");
        uint64_t room_bytes = error->object.size_bytes - offset + error->footprint.below_bytes;
        gs_append_grouped(text, offset < error->object.size_bytes ? (int64_t)room_bytes : 0);
    }
}

static kept_error keep(const gs_operand *operand, const gs_operand_error *error)
{
    kept_error kept = {.error = *error};
    (void)snprintf(kept.name, sizeof kept.name, "%s", operand->name);
    explain(&kept.arithmetic, operand, error);
    return kept;
}

static void send(const char *call, gs_stack_id stack, const kept_error *kept)
{
    const gs_operand_error *error = &kept->error;
    gs_error_event event = {.kind = error->kind,
                            .space = GS_SPACE_GLOBAL,
                            .access = error->access,
                            .size_bytes = error->footprint.size_bytes,
                            .count = 1,
                            .has_address = true,
                            .address = error->address - error->footprint.below_bytes,
                            .call = call,
                            .operand = kept->name,
                            .arithmetic = kept->arithmetic.bytes,
                            .note = kept->others.bytes};
    gs_send_object_error(event, error->object.base ? &error->object : NULL, stack);
}

static void release(kept_error *kept)
{
    gs_text_release(&kept->arithmetic);
    gs_text_release(&kept->others);
}

void gs_operand_errors_send(const char *call, gs_stack_id stack, const gs_operand *operand,
                            const gs_operand_error *error)
{
    kept_error kept = keep(operand, error);
    send(call, stack, &kept);
    release(&kept);
}

void gs_operand_errors_send_explained(const char *call, gs_stack_id stack, const char *operand, gs_text arithmetic,
                                      const gs_operand_error *error)
{
    kept_error kept = {.error = *error, .arithmetic = arithmetic};
    (void)snprintf(kept.name, sizeof kept.name, "%s", operand);
    send(call, stack, &kept);
    release(&kept);
}

/* One wrong size makes several operands too small. They share a report. */
static void add_to_list(error_list *list, const gs_operand *operand, const gs_operand_error *error)
{
    for (kept_error *kept = list->items; kept < list->items + list->count; kept++) {
        if (kept->error.kind == error->kind && kept->error.access == error->access) {
            gs_text_puts(&kept->others, kept->others.length ? "; " : "also, ");
            explain(&kept->others, operand, error);
            return;
        }
    }
    list->items[list->count++] = keep(operand, error);
}

uint32_t gs_operand_errors_excuse(const gs_operand_error *error, uint32_t call_number, bool is_captured)
{
    uint64_t start = error->address - error->footprint.below_bytes;
    uint64_t end = error->access == GS_ACCESS_WRITE ? start + error->footprint.size_bytes : start;
    return gs_library_calls_note_report((gs_reported_call){call_number, is_captured, start, end});
}

void gs_operand_errors_add(gs_call *call, const gs_operand *operand, const gs_operand_error *error)
{
    int saved_errno = errno;
    bool will_crash = operand->residence == GS_ON_HOST && error->address && error->kind == GS_WILD_ACCESS;
    if (will_crash)
        gs_operand_errors_send(call->bound->name, gs_stack_capture(), operand, error);
    else if (!call->errors)
        call->errors = calloc(1, sizeof *call->errors);
    error_list *list = call->errors;
    if (!will_crash && list && list->operand_count < MAX_OPERAND_ERRORS) {
        list->tickets[list->operand_count++] =
            gs_operand_errors_excuse(error, gs_library_call_number(), gs_call_is_captured(call));
        add_to_list(list, operand, error);
    }
    errno = saved_errno;
}

void gs_operand_errors_conclude(gs_call *call, bool was_accepted)
{
    error_list *list = call->errors;
    for (size_t i = 0; !was_accepted && i < list->operand_count; i++)
        gs_library_calls_withdraw_report(list->tickets[i]);
    for (size_t i = 0; i < list->count; i++) {
        if (was_accepted)
            send(call->bound->name, gs_stack_capture(), &list->items[i]);
        release(&list->items[i]);
    }
    free(list);
    call->errors = NULL;
}
