#include "cli/sim/formats.h"

enum { NAME_WIDTH = 17, PAIR_WIDTH = 26 };

void gs_append_sim_catalogue(gs_text *out, gs_sim_preset preset)
{
    gs_text_puts(out, "Workloads, for --workload:\n");
    for (const gs_workload *workload = gs_workload_table; workload->name; workload++)
        gs_text_printf(out, *workload->settings ? "  %-*s%s (%s)\n" : "  %-*s%s%s\n", NAME_WIDTH, workload->name,
                       workload->help, workload->settings);

    gs_text_puts(out, "\nSchemes, for --scheme. 'all' is those that suit the input, and 'plp' is the last four:\n");
    for (const gs_sim_scheme *scheme = gs_sim_scheme_table; scheme->name; scheme++) {
        gs_text_printf(out, "  %-*s%s\n", NAME_WIDTH, scheme->name, scheme->help);
        if (*scheme->settings)
            gs_text_printf(out, "  %-*s= %s + %s\n", NAME_WIDTH, "", scheme->parent ? scheme->parent : "none",
                           scheme->settings);
    }

    gs_text_puts(out, "\nSettings and their defaults, for --set and SCHEME:SETTING=VALUE:\n");
    gs_sim_settings defaults;
    gs_sim_default_settings(&defaults, preset);
    for (const gs_sim_setting *setting = gs_sim_setting_table; setting->name; setting++) {
        size_t start = out->length;
        gs_text_printf(out, "  %s=", setting->name);
        gs_append_setting(out, setting, gs_sim_setting_value(&defaults, setting));
        gs_text_printf(out, "%*s%s", PAIR_WIDTH - (int)(out->length - start), "", setting->help);
        gs_text_printf(out, setting->choices ? " (%s)\n" : "%s\n", setting->choices ? setting->choices : "");
    }
}
