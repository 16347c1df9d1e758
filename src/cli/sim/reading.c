/* What the table, the notes and the chart all read from the records. */
#include "cli/sim/formats.h"

const char *gs_sim_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double gs_sim_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

double gs_sim_class_bytes(const json_t *record, gs_traffic_class traffic)
{
    const json_t *kernels = json_object_get(record, "kernels");
    return gs_sim_number(json_object_get(kernels, "read"), gs_traffic_class_names[traffic]) +
           gs_sim_number(json_object_get(kernels, "written"), gs_traffic_class_names[traffic]);
}

bool gs_sim_has_class(const json_t *records, gs_traffic_class traffic)
{
    for (size_t i = 0; i < json_array_size(records); i++)
        if (gs_sim_class_bytes(json_array_get(records, i), traffic) > 0)
            return true;
    return false;
}

const char *gs_sim_traffic_unit(const json_t *records, double *unit_bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB"};
    double data_bytes = gs_sim_class_bytes(json_array_get(records, 0), GS_TRAFFIC_DATA);
    size_t unit = 0;
    for (*unit_bytes = 1024; unit + 1 < GS_COUNT_OF(units) && data_bytes >= 4096 * *unit_bytes; unit++)
        *unit_bytes *= 1024;
    return units[unit];
}

void gs_append_sim_title(gs_text *out, const json_t *records)
{
    const json_t *record = json_array_get(records, 0);
    const json_t *input = json_object_get(record, "input");
    const char *size = gs_sim_text(json_object_get(record, "settings"), "size");
    const char *detail = *size ? size : gs_sim_text(input, "program");
    gs_text_puts(out, gs_sim_text(input, "name"));
    if (*detail)
        gs_text_printf(out, " (%s)", detail);
    if (*gs_sim_text(record, "preset"))
        gs_text_printf(out, " on %s", gs_sim_text(record, "preset"));
}
