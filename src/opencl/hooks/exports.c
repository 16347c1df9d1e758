/* The hooks are exported only for references that name one of the loaders' symbol versions. A plain export would also
 * capture a library's own variable of that name, into which it stores what dlsym gave it. */
#if defined(__x86_64__)
#define JUMP "endbr64\n jmp "
#else
#define JUMP "hint 34\n b "
#endif

/* Loaders disagree on the versions of a few functions, so each has all that preload/versions.map lists. */
#define GS_HOOK(name)                                                                                                  \
    __asm__(".pushsection .text\n .irp version, 1.0, 1.1, 1.2, 2.0, 2.1, 2.2, 3.0\n"                                   \
            ".globl gs_export_" #name "\\version\n .type gs_export_" #name "\\version, %function\n"                    \
            ".symver gs_export_" #name "\\version, " #name "@OPENCL_\\version\n"                                       \
            "gs_export_" #name "\\version:\n .endr\n" JUMP #name "\n .popsection\n");
#define GS_CALL(name)
#include "opencl/driver/calls.def"
