/* judge.cl and prelude.cl, as the string gs_clc_prelude. */
__asm__(".pushsection .rodata\n .globl gs_clc_prelude\n .hidden gs_clc_prelude\n"
        "gs_clc_prelude:\n .incbin \"" GS_CLC_FOLDER "/judge.cl\"\n .incbin \"" GS_CLC_FOLDER "/prelude.cl\"\n"
        " .byte 0\n .popsection\n");
