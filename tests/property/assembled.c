#include "assembled.h"

#include <string.h>

#include "base/arena.h"
#include "device/sass/ptxas.h"
#include "device/stop.h"
#include "source.h"

/* Few registers make it spill, and -O0 keeps the calls. But that loses the origin of a rounded pointer, and reads a
 * field as from a table, where a biased pointer is not checked. */
const char *ptxas_option(const trial *subject)
{
    static const char *const options[] = {"-O3", "-O3", "-O3", "-O3", "-O1", "--maxrregcount=24", "-O0"};
    return options[subject->code_seed % (GS_COUNT_OF(options) - (subject->is_biased || may_round(subject)))];
}

gs_text assemble_trial(const trial *subject)
{
    static const char section[] = "nv_debug_ptx_txt";
    gs_text ptx = write_module(subject);
    gs_text cubin = {0};
    if (!vm_assemble(ptx.bytes, ptxas_option(subject), &cubin))
        vm_stop("there is no ptxas on PATH");
    gs_text_release(&ptx);
    /* ptxas keeps the PTX beside the line tables. Under another name, nobody finds it. */
    for (char *name; cubin.length && !subject->is_for_stand_in &&
                     (name = memmem(cubin.bytes, cubin.length, section, strlen(section)));)
        *name = '_';
    return cubin;
}
