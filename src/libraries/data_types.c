#include "base/arena.h"
#include "libraries/operands.h"

uint32_t gs_data_type_bits(int type)
{
    /* clang-format off */
    static const uint8_t bits[] = {
        32, 64, 16, 8,          /* CUDA_R_32F, R_64F, R_16F, R_8I */
        64, 128, 32, 16,        /* their complex forms */
        8, 16, 32, 64, 32, 64,  /* 8U, 32I and 32U, each real and then complex */
        16, 32, 4, 8, 4, 8,     /* 16BF, 4I, 4U */
        16, 32, 16, 32,         /* 16I, 16U */
        64, 128, 64, 128,       /* 64I, 64U */
        8, 8, 8, 6, 6, 4,       /* R_8F_E4M3, R_8F_E5M2, R_8F_UE8M0, R_6F_E2M3, R_6F_E3M2, R_4F_E2M1 */
    };
    /* clang-format on */
    return type >= 0 && (size_t)type < GS_COUNT_OF(bits) ? bits[type] : 0;
}
