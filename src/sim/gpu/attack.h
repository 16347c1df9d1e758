/* attack.h: changes one line in DRAM behind the engine's back, and sees what a read of it then does. */
#ifndef GS_SIM_GPU_ATTACK_H
#define GS_SIM_GPU_ATTACK_H
#include "sim/config/rules.h"
#include "sim/engine/engine.h"

typedef enum {
    GS_OUTCOME_NONE,
    GS_OUTCOME_DETECTED,
    GS_OUTCOME_HARMLESS,
    GS_OUTCOME_SILENT,         /* wrong data, and no alarm */
    GS_OUTCOME_NOT_APPLICABLE, /* there is no counter to replay */
} gs_attack_outcome;

/* The engine must be functional and idle, with no alarm so far. */
gs_attack_outcome gs_run_attack(gs_engine *engine, gs_attack attack, gs_location target);
#endif
