/* operand_errors.h: puts what is wrong with an operand into words, and reports it. Thread-safe. */
#ifndef GS_LIBRARIES_OPERAND_ERRORS_H
#define GS_LIBRARIES_OPERAND_ERRORS_H
#include "base/text.h"
#include "cuda/objects/objects.h"
#include "libraries/footprint.h"

typedef struct {
    gs_error_kind kind;
    gs_access access;
    uint64_t address; /* the operand's */
    gs_footprint footprint;
    gs_object object;   /* with the bounds that the operand was held to. Its base is 0 if there is none. */
    const char *remark; /* about where it points, or NULL */
} gs_operand_error;

/* Keeps the error until the call has returned. One that will crash the call is sent at once. */
void gs_operand_errors_add(gs_call *call, const gs_operand *operand, const gs_operand_error *error);
/* Sends the call's errors if it was accepted, and releases them. */
void gs_operand_errors_conclude(gs_call *call, bool was_accepted);

/* These two are for an error that is found after its call. The first keeps its effects from being reported again, and
 * returns the ticket of cuda/guard/library_calls.h. */
uint32_t gs_operand_errors_excuse(const gs_operand_error *error, uint32_t call_number, bool is_captured);
void gs_operand_errors_send(const char *call, gs_stack_id stack, const gs_operand *operand,
                            const gs_operand_error *error);
/* The same with arithmetic of the caller's, which this releases. */
void gs_operand_errors_send_explained(const char *call, gs_stack_id stack, const char *operand, gs_text arithmetic,
                                      const gs_operand_error *error);
#endif
