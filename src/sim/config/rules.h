/* rules.h: which mixes of settings mean something. */
#ifndef GS_SIM_CONFIG_RULES_H
#define GS_SIM_CONFIG_RULES_H
#include "sim/config/settings.h"

/* The numbers are the positions of --attack's words. */
typedef enum { GS_ATTACK_NONE, GS_ATTACK_FLIP, GS_ATTACK_SPLICE, GS_ATTACK_REPLAY, GS_ATTACK_REPLAY_COUNTER } gs_attack;

/* How all the schemes of one command run. */
typedef struct {
    bool is_timed;      /* else each access ends before the next begins */
    bool is_functional; /* with real bytes and cryptography */
    gs_attack attack;
    bool crashes;
    unsigned input; /* the GS_HAS_ flags that come from the trace or workload */
} gs_sim_mode;

/* Its GS_HAS_ flags. */
unsigned gs_sim_features(const gs_sim_settings *settings, const gs_sim_mode *mode);
/* Returns NULL, or why this cannot be simulated. */
const char *gs_sim_objection(const gs_sim_settings *settings, const gs_sim_mode *mode);
/* The same machine without the scheme: unprotected, or for non-volatile memory, secure but not persistent. */
gs_sim_settings gs_sim_baseline(const gs_sim_settings *settings, const gs_sim_mode *mode);
#endif
