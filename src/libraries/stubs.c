/* One C function takes every call, as 24 words and 8 doubles. On x86-64 and AArch64 each integer or pointer has a
 * register or a word of the stack, whatever its size, so passing them all on repeats any call that has no more. The
 * words beyond the real arguments are the caller's frame. A stub puts its number into the last of the doubles. */
#include "libraries/stubs.h"

#include <string.h>

#include "cuda/faults/process.h"
#include "cuda/guard/library_calls.h"
#include "events/sender.h"
#include "libraries/handles.h"
#include "libraries/operand_errors.h"
#include "runtime/send_error.h"

enum { MAX_VENDORS = 64 };

#define TEXT_OF(number) #number
#define REPEAT(count) ".rept " TEXT_OF(count) "\n"
#if defined(__x86_64__)
#define STUB "endbr64\n mov $stub_number, %eax\n jmp 1f\n"
#define STUBS_END "1: movq %rax, %xmm7\n jmp enter_from_stub\n"
#else
#define STUB "hint 34\n mov x9, #stub_number\n b 1f\n"
#define STUBS_END "1: fmov d7, x9\n b enter_from_stub\n"
#endif

/* clang-format off */
__asm__(".pushsection .text\n .globl gs_stubs\n .hidden gs_stubs\n .p2align 4\n"
        "gs_stubs:\n .cfi_startproc\n .set stub_number, 0\n"
        REPEAT(GS_STUB_COUNT) STUB ".p2align 4\n .set stub_number, stub_number + 1\n .endr\n"
        STUBS_END ".cfi_endproc\n .popsection\n");

#define EIGHT(each, row) each(row##0), each(row##1), each(row##2), each(row##3), \
                         each(row##4), each(row##5), each(row##6), each(row##7)
/* clang-format on */
#define WORD(name) uint64_t name
#define REAL(name) double name
#define VALUE(name) name
#define WORDS(each) EIGHT(each, a), EIGHT(each, b), EIGHT(each, c)

typedef int any_call(WORDS(WORD), EIGHT(REAL, f));

gs_bound_call gs_bound_calls[GS_STUB_COUNT];

static struct {
    _Atomic uint64_t start, end;
} vendors[MAX_VENDORS];
static atomic_size_t vendor_count;

void gs_stubs_add_vendor(uint64_t start, uint64_t end)
{
    if (vendor_count == MAX_VENDORS)
        return;
    vendors[vendor_count].start = start;
    vendors[vendor_count].end = end;
    vendor_count++;
}

void gs_stubs_forget_vendors(void)
{
    vendor_count = 0;
}

static bool is_vendors_code(uint64_t address)
{
    for (size_t i = vendor_count; i--;)
        if (address >= vendors[i].start && address < vendors[i].end)
            return true;
    return false;
}

static bool is_refusal(const gs_library *library, int status)
{
    return status > 0 && ((status < 64 && library->refusals >> status & 1) ||
                          (status >= library->first_refusal && status <= library->last_refusal));
}

static void conclude(gs_call *call, int status)
{
    const gs_call_row *row = call->bound->row;
    bool is_refused = is_refusal(call->bound->home->library, status) && !gs_library_call_has_erred();
    if (row->after && status == 0)
        row->after(call);
    if (call->ticket)
        gs_scan_conclude(call->ticket, !is_refused);
    if (call->errors)
        gs_operand_errors_conclude(call, !is_refused);
    if (call->omission && !is_refused)
        gs_send_unchecked_call(call->bound->name, call->omission);
    else if (row->before && row->before != gs_handle_destroy && !is_refused && gs_checking())
        gs_count_library_call();
}

__attribute__((used)) static int enter_from_stub(WORDS(WORD), EIGHT(REAL, f))
{
    uint64_t number;
    memcpy(&number, &f7, sizeof number);
    const gs_bound_call *bound = &gs_bound_calls[number];
    const uint64_t words[GS_MAX_CALL_WORDS] = {WORDS(VALUE)};
    gs_call call = {.bound = bound, .words = words};
    bool is_programs = !is_vendors_code((uintptr_t)__builtin_return_address(0)) && gs_library_call_begin(&call.ticket);
    if (is_programs && bound->row->before && gs_checking())
        bound->row->before(&call);
    int status = ((any_call *)bound->real)(WORDS(VALUE), EIGHT(VALUE, f));
    /* A handle may be created before CUDA has started. */
    if (is_programs && gs_sender_settings())
        conclude(&call, status);
    if (is_programs)
        gs_library_call_end();
    return status;
}
