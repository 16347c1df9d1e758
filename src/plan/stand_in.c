#include "plan/stand_in.h"

static void renumber(uint32_t *line, const uint32_t *lines)
{
    if (lines && *line && *line != UINT32_MAX)
        *line = lines[*line - 1];
}

void gs_model_number_lines(gs_model *model, const uint32_t *lines)
{
    GS_EACH (gs_model_access, access, model->accesses)
        renumber(&access->ptx_line, lines);
    GS_EACH (gs_model_block, block, model->blocks)
        renumber(&block->ptx_line, lines);
    renumber(&model->last_branch_line, lines);
    model->has_cubins_lines = true;
}
