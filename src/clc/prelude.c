/* prelude.cl, as the string gs_clc_prelude. */
__asm__(".pushsection .rodata\n .globl gs_clc_prelude\n .hidden gs_clc_prelude\n"
        "gs_clc_prelude:\n .incbin \"" GS_PRELUDE_PATH "\"\n .byte 0\n .popsection\n");
