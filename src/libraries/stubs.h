/* stubs.h: the addresses that the program calls in place of a library's functions. */
#ifndef GS_LIBRARIES_STUBS_H
#define GS_LIBRARIES_STUBS_H
#include "libraries/call.h"

#define GS_STUB_COUNT 4096
enum { GS_STUB_BYTES = 16 };

/* Stub number i makes the call gs_bound_calls[i]. */
extern const char gs_stubs[GS_STUB_COUNT][GS_STUB_BYTES];
extern gs_bound_call gs_bound_calls[GS_STUB_COUNT];

/* Calls from this range of addresses are passed straight on. These two are for one thread at a time. */
void gs_stubs_add_vendor(uint64_t start, uint64_t end);
void gs_stubs_forget_vendors(void);
#endif
