/* Usage: print_twins FILE.ptx FOLDER. Writes the recording twin of each kernel to FOLDER/N.ptx, and prints why any has
 * none. */
#include <stdio.h>

#include "base/files.h"
#include "instrument/ptx/record/rewrite.h"
#include "ptx/ir.h"

static bool write_twin(const gs_ptx_module *module, size_t number, const char *folder)
{
    const char *name = module->functions.items[number]->name;
    gs_text ptx = {0};
    gs_text path = {0};
    gs_plan plan;
    gs_problem problem;
    bool is_written = true;
    if (gs_rewrite_for_recording(module, name, &(gs_variant){0}, &ptx, &plan, &problem)) {
        gs_plan_release(&plan);
        gs_text_printf(&path, "%s/%zu.ptx", folder, number);
        is_written = !path.failed && gs_write_file(path.bytes, gs_bytes_of(&ptx));
    } else {
        printf("%s: %s\n", name, problem.message);
    }
    gs_text_release(&ptx);
    gs_text_release(&path);
    return is_written;
}

int main(int argc, char **argv)
{
    gs_text text = {0};
    gs_problem problem;
    gs_ptx_module *module =
        argc == 3 && gs_read_file(argv[1], &text) ? gs_ptx_parse(text.bytes, text.length, &problem) : NULL;
    bool worked = module != NULL;
    for (size_t i = 0; worked && i < module->functions.count; i++)
        if (module->functions.items[i]->is_kernel && module->functions.items[i]->has_body)
            worked = write_twin(module, i, argv[2]);
    if (module)
        gs_ptx_release(module);
    gs_text_release(&text);
    return !worked;
}
