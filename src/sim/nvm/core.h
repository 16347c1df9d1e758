/* core.h: one in-order core with a cache, which runs a CPU workload on non-volatile memory. An instruction takes a
 * cycle, a load that misses stalls it, and a fence is a persist barrier. */
#ifndef GS_SIM_NVM_CORE_H
#define GS_SIM_NVM_CORE_H
#include "sim/input/survey.h"
#include "sim/nvm/controller.h"

void gs_run_on_core(gs_nvm *nvm, gs_source *source, const gs_survey *survey, gs_step_count *progress);
#endif
