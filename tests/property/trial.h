/* trial.h: one generated kernel, with the objects and arguments of its launch. */
#ifndef PROPERTY_TRIAL_H
#define PROPERTY_TRIAL_H
#include <stdbool.h>
#include <stdint.h>

#include "ptx/facts.h"

/* First the buffers that the host allocates. The kernel finds the pointers to LOADED_0 and LOADED_1 in TABLE. */
enum { TABLE, SUMS, ARGUMENT_0, ARGUMENT_1, FIELD, LOADED_0, LOADED_1, BUFFER_COUNT };
enum { VARIABLE = BUFFER_COUNT, CONSTANT, SHARED_0, SHARED_1, DYNAMIC_SHARED, LOCAL_0, LOCAL_1, OBJECT_COUNT };
enum { TABLE_INDICES = 8, MAX_THREADS = 16, MAX_OBJECT_BYTES = 8192, LEAST_ALIGNMENT_BYTES = 16 };

typedef struct {
    const char *name;
    gs_ptx_space space;
} object_kind;

extern const object_kind object_kinds[OBJECT_COUNT];

typedef struct {
    int32_t size_bytes;
    int32_t pointer_offset; /* where the kernel's pointer to it starts out */
    bool is_used, is_freed;
} trial_object;

typedef struct {
    uint64_t seed;
    uint64_t code_seed;       /* the kernel's statements depend only on this and the next three */
    int32_t unit_bytes;       /* pointers move by multiples of this, and no access is wider */
    bool is_biased;           /* pointers may start outside their buffers, as 1-based ones do */
    bool is_for_machine_code; /* it starts by filling its arrays, and has no generic pointer to a constant */
    bool is_for_stand_in;     /* it is that too, but keeps its PTX, and has few things that only PTX can check */
    uint32_t blocks, threads;
    bool second_blocks, second_threads; /* a second row of them, under the oracle only */
    int32_t narrow_argument;
    int64_t wide_argument;
    trial_object objects[OBJECT_COUNT];
} trial;

/* The kernel's parameters, in their order and with their layout. */
typedef struct {
    uint64_t table, sums, pointers[2];
    struct {
        int32_t narrow;
        uint64_t pointer;
    } fields;
    int64_t wide;
} trial_arguments;

typedef struct {
    uint64_t pointers[2];
    int32_t indices[TABLE_INDICES];
} trial_table;

/* The bytes of each buffer, and then of VARIABLE. */
typedef struct {
    _Alignas(256) unsigned char bytes[VARIABLE + 1][MAX_OBJECT_BYTES];
} trial_memory;

/* What a launch starts with, if the buffers lie at these addresses. */
trial_arguments trial_prepare(const trial *subject, const uint64_t bases[BUFFER_COUNT], trial_memory *memory);

/* Machine code lets a read through a rounded pointer overhang its object, so only some of its trials round any. */
static inline bool may_round(const trial *subject)
{
    return !subject->is_for_machine_code || subject->seed % 2;
}

/* Leaves out TABLE, which holds addresses. */
bool have_same_bytes(const trial *subject, const trial_memory *a, const trial_memory *b);

/* Under the oracle, threads run one after another. In machine code a warp's go in step, so races end otherwise. */
static inline bool may_race(const trial *subject)
{
    return subject->is_for_machine_code && subject->blocks * subject->threads > 1;
}

/* The byte that an object starts with at this offset. */
unsigned char trial_first_byte(const trial *subject, int object, int32_t offset);
#endif
