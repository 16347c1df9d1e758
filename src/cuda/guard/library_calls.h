/* library_calls.h: which call of one of NVIDIA's libraries each thread is in, and which of those calls have been
 * reported for their arguments. What their kernels then do to a red zone, or by faulting, is the same error.
 * Thread-safe, and takes no lock. */
#ifndef GS_CUDA_GUARD_LIBRARY_CALLS_H
#define GS_CUDA_GUARD_LIBRARY_CALLS_H
#include <stdbool.h>
#include <stdint.h>

/* Returns false if the thread is in a call already. Otherwise gs_library_call_end must follow. `ticket` is where the
 * call keeps that of its scans. */
bool gs_library_call_begin(const uint32_t *ticket);
void gs_library_call_end(void);
/* The number of the thread's call, or 0 outside one. Calls that launch nothing share the number of the next that does,
 * since NCCL launches a group's work at its end. */
uint32_t gs_library_call_number(void);
/* The same, for a launch. */
uint32_t gs_library_call_of_launch(void);

typedef struct {
    uint32_t call;
    bool is_captured;
    uint64_t start, end; /* of the operand, if it is written */
} gs_reported_call;

/* Only the latest few are kept. Returns a ticket to withdraw this one with. */
uint32_t gs_library_calls_note_report(gs_reported_call report);
void gs_library_calls_withdraw_report(uint32_t ticket);
/* Call before the next two. It reads what scans have found, since the kernels that they precede have run. */
void gs_library_calls_catch_up(void);
/* The top layer defines this. `ticket` is that of the thread's own call, or 0. */
void gs_read_scans(uint32_t ticket);
bool gs_library_calls_explain_damage(uint64_t start, uint64_t end);
/* `call` is 0 for a launch that is in none. */
bool gs_library_calls_explain_fault(uint32_t call, bool is_in_graph);
/* Whether the thread is in a call whose report covers a faulty copy or fill that it makes now. The call has then erred,
 * whatever it returns. */
bool gs_library_call_explains_copy(void);
bool gs_library_call_has_erred(void);
#endif
