/* fake.h: a fake of the driver's memory calls and for the channel to gpusan. It fails the test on any misuse. */
#ifndef GS_FAKE_H
#define GS_FAKE_H
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "cuda/memory/frees.h"
#include "cuda/memory/memory.h"
#include "events/sender.h"

enum { MIB = 1 << 20 };

typedef struct {
    /* For tests to set. */
    gs_settings settings;
    uint64_t capacity_bytes;
    uint64_t refused_classes;
    uint64_t unseen_memory; /* the driver knows of a page here */
    CUresult sticky_error;
    bool stream_is_busy;
    /* For tests to read. */
    uint64_t physical_bytes;
    unsigned blocks_made, live_mappings, mappings_made, waits, uploads, events_recorded;
    unsigned errors, gaps, launches[GS_WAY_COUNT];
    gs_error_event last_error; /* its pointers are not valid */
    bool last_error_had_free_stack;
} fake_state;

extern fake_state fake;

/* cmocka fixtures: a fresh context, and its destruction, which must release all mapped memory. */
int fake_start(void **state);
int fake_finish(void **state);
#define FAKE_TEST(name) cmocka_unit_test_setup_teardown(name, fake_start, fake_finish)

/* A number for the physical byte behind a tagged address. All `size_bytes` must be mapped, for these devices. */
uint64_t fake_physical_address(uint64_t address, uint64_t size_bytes, uint64_t devices);

uint64_t allocate(uint64_t size_bytes);
void release(uint64_t address);
/* Asserts that exactly one error was sent since the last call. */
void assert_reported(gs_error_kind kind);
#endif
