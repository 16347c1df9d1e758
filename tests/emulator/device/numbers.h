/* numbers.h: small sums, and a register's bits read as a PTX type. */
#ifndef VM_NUMBERS_H
#define VM_NUMBERS_H
#include "ptx/facts.h"

static inline uint64_t vm_ones(uint64_t count)
{
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

static inline uint64_t vm_round_up(uint64_t value, uint64_t unit)
{
    return value + (unit - value % unit) % unit;
}

/* Extends the type's bits to 64, by its sign if it has one. */
static inline uint64_t vm_extend(gs_ptx_type type, uint64_t bits)
{
    uint32_t spare = (64 - type.bits) % 64;
    return type.family == 's' ? (uint64_t)((int64_t)(bits << spare) >> spare) : bits << spare >> spare;
}

static inline bool vm_is_less(gs_ptx_type type, uint64_t a, uint64_t b)
{
    a = vm_extend(type, a);
    b = vm_extend(type, b);
    return type.family == 's' ? (int64_t)a < (int64_t)b : a < b;
}

typedef union {
    uint64_t bits;
    uint32_t narrow_bits;
    double wide;
    float narrow;
} vm_float;

static inline double vm_to_float(uint32_t type_bits, uint64_t bits)
{
    return type_bits == 64 ? (vm_float){.bits = bits}.wide : (vm_float){.narrow_bits = (uint32_t)bits}.narrow;
}

static inline uint64_t vm_from_float(uint32_t type_bits, double value)
{
    return type_bits == 64 ? (vm_float){.wide = value}.bits : (vm_float){.narrow = (float)value}.narrow_bits;
}
#endif
