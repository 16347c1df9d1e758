/* schemes.h: the named designs. Each is only a list of settings. */
#ifndef GS_SIM_CONFIG_SCHEMES_H
#define GS_SIM_CONFIG_SCHEMES_H
#include "sim/config/settings.h"

typedef struct {
    const char *name;
    const char *parent;   /* whose settings it starts from, or NULL */
    const char *settings; /* with spaces between them */
    const char *help;
    bool is_nvm;
} gs_sim_scheme;

/* Its last row has no name. */
extern const gs_sim_scheme gs_sim_scheme_table[];

/* Returns NULL for an unknown name. */
const gs_sim_scheme *gs_sim_find_scheme(const char *name);
void gs_sim_apply_scheme(gs_sim_settings *settings, const gs_sim_scheme *scheme);
#endif
