#include "libraries/scalars.h"

#include <limits.h>
#include <string.h>

enum { R_32I = 10 };

gs_scalar_type gs_scalar_type_of(int data_type)
{
    /* Of those that scalars have: CUDA_C_32F to C_8I, then C_32I and C_16BF. */
    static const uint32_t complex_types = 0xf << 4 | 1 << 11 | 1 << 15;
    bool is_complex = (unsigned)data_type < 32 && complex_types >> data_type & 1;
    return (gs_scalar_type){gs_data_type_bits(data_type) >> is_complex, is_complex, data_type == R_32I};
}

static gs_scalar_value value_of(const char *bytes, gs_scalar_type type)
{
    uint16_t half;
    uint32_t single;
    uint64_t bits;
    uint64_t one;
    if (type.part_bits == 16) {
        memcpy(&half, bytes, sizeof half);
        bits = half;
        one = 0x3c00;
    } else if (type.part_bits == 32) {
        memcpy(&single, bytes, sizeof single);
        bits = single;
        one = type.is_integer ? 1 : 0x3f800000;
    } else if (type.part_bits == 64) {
        memcpy(&bits, bytes, sizeof bits);
        one = UINT64_C(0x3ff0000000000000);
    } else {
        return GS_SCALAR_IS_UNKNOWN;
    }
    uint64_t sign = UINT64_C(1) << (type.part_bits - 1);
    return bits == one ? GS_SCALAR_IS_ONE : bits & ~sign ? GS_SCALAR_IS_OTHER : GS_SCALAR_IS_ZERO;
}

gs_scalar_value gs_call_read_scalar(gs_call *call, const char *name, uint64_t address, gs_scalar_type type,
                                    bool is_on_device)
{
    gs_operand scalar = {.name = name,
                         .address = address,
                         .access = GS_ACCESS_READ,
                         .residence = is_on_device ? GS_ON_DEVICE : GS_ON_HOST,
                         .element_bits = type.part_bits << type.is_complex};
    bool is_plain_memory = !is_on_device && address && !gs_objects_may_hold(address);
    if ((!is_plain_memory && !gs_call_touch(call, &scalar)) || is_on_device || !address)
        return GS_SCALAR_IS_UNKNOWN;
    const char *bytes = (const char *)(uintptr_t)address;
    bool is_real = !type.is_complex || value_of(bytes + type.part_bits / CHAR_BIT, type) == GS_SCALAR_IS_ZERO;
    return is_real ? value_of(bytes, type) : GS_SCALAR_IS_OTHER;
}

bool gs_call_uses_operand(gs_call *call, gs_scalar_value factor, uint64_t address)
{
    if (factor == GS_SCALAR_IS_UNKNOWN && !address) {
        gs_call_skip(call, "an operand is null, which is right only if a factor on the device is zero");
        return false;
    }
    return factor != GS_SCALAR_IS_ZERO;
}
