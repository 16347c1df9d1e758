/* prove_kernels FILE N...: prints for each kernel in a reply of the rewriter which N its proof holds for. A launch is
 * as in run_kernels.c, for the parameters (a, wide, b, n), but needs no driver. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/message.h"
#include "opencl/programs/prover.h"

static void print_verdicts(gs_bytes kernel, char **numbers)
{
    static gs_proof_step steps[GS_MAX_PROOF_STEPS];
    static gs_cl_interval values[GS_MAX_PROOF_STEPS];
    static const gs_clc_bounds objects[] = {{.size_bytes = 64}, {.size_bytes = 128}, {.size_bytes = 64}};
    gs_bytes proof = gs_message_get(kernel, "proof");
    memcpy(steps, proof.start, proof.length);
    printf("%s", gs_message_string(kernel, "name"));
    for (; *numbers && proof.length; numbers++) {
        uint64_t scalars[] = {0, 0, 0, (uint32_t)strtol(*numbers, NULL, 10)};
        gs_proof_inputs inputs = {{1, NULL, &(size_t){8}, &(size_t){4}}, objects, scalars};
        if (gs_prove(steps, proof.length / sizeof steps[0], &inputs, values))
            printf(" %s", *numbers);
    }
    printf("\n");
}

int main(int argc, char **argv)
{
    static gs_text reply;
    if (argc < 2 || !gs_read_file(argv[1], &reply))
        return 1;
    gs_bytes manifest = gs_message_get(gs_bytes_of(&reply), "manifest");
    for (gs_bytes kernel; gs_message_next(&manifest, "kernel", &kernel);)
        print_verdicts(kernel, argv + 2);
    return 0;
}
