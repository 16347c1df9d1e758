/* protocol.h: what the library and the rewriter's process say to each other. The request is a message on standard
 * input, and the reply one on standard output. Any reply may be "refusal", a clause that says why, with "advice".
 *
 *   "task"     Other fields of the request                    Reply
 *   prepare    device, source, options, answers, and pairs    "unit": all that a later rewrite needs of this build.
 *              of header_name and header                      Or "probe" and its "options": see GS_CLC_PROBE_KERNEL.
 *   rewrite    inputs, and suppressions as in rules/rules.h   "manifest", and a "part" for each unit
 *   remember   device, binary, inputs                         nothing
 *   recall     device, binary                                 "inputs"
 *
 * The inputs have a "unit" for each source, and "link" with the options if the parts are to be compiled and linked.
 * A part has "source" and "options". A manifest has:
 *
 *   kernel     name, roles (a letter for each parameter), a "parameter" with the name of each, "proof" (the steps of
 *              proof.h, or empty), private_bytes, dependence (the bits below, in decimal), and perhaps "partial",
 * "unseen", "reveals", "sees_groups", "polls" and "reordered": see the needs in program.h place      function, file,
 * line, and perhaps text variable   its name */
#ifndef GS_CLC_PROTOCOL_H
#define GS_CLC_PROTOCOL_H

#include <stddef.h>
#include <stdint.h>

#define GS_CLC_HELPER_NAME "gpusan-clc"

/* Only the driver knows its macros. One work-item of this kernel writes a string about them into its one argument.
 * The request is then made again, with all such strings as "answers". */
#define GS_CLC_PROBE_KERNEL "gpusan_probe"
enum { GS_CLC_ANSWER_BYTES = 48 << 10 };

/* What a kernel's accesses depend on: some of its parameters, and perhaps what can differ between launches that are
 * alike, such as memory. */
#define GS_CLC_VARIES (UINT64_C(1) << 63)

static inline uint64_t gs_clc_bit_of_parameter(size_t index)
{
    return UINT64_C(1) << index % 63;
}

typedef enum {
    GS_ROLE_VALUE = '-', /* the others have bounds */
    GS_ROLE_GLOBAL = 'g',
    GS_ROLE_CONSTANT = 'c',
    GS_ROLE_LOCAL = 'l',
    GS_ROLE_IMAGE = 'i',
    GS_ROLE_SAMPLER = 's',
} gs_clc_role;
#endif
