/* formats.h: a study's results. They become one JSON record for each scheme, and every format is made from those. */
#ifndef GS_CLI_SIM_FORMATS_H
#define GS_CLI_SIM_FORMATS_H
#include <jansson.h>

#include "sim/study.h"

extern const char *const gs_traffic_class_names[GS_TRAFFIC_CLASSES];

/* `input_name` is the workload's name or the trace's path. Returns an array, or NULL if memory runs out. */
json_t *gs_make_sim_records(const gs_study *study, const char *input_name, gs_sim_preset preset);

/* Accessors for the code that formats the records. A number that is absent is 0. */
const char *gs_sim_text(const json_t *object, const char *key);
double gs_sim_number(const json_t *object, const char *key);
/* The bytes that the kernels read and wrote, of one class. */
double gs_sim_class_bytes(const json_t *record, gs_traffic_class traffic);
bool gs_sim_has_class(const json_t *records, gs_traffic_class traffic);
/* The unit that suits the records' traffic. */
const char *gs_sim_traffic_unit(const json_t *records, double *unit_bytes);
/* One line, such as "stream (64M) on volta". It is not escaped. */
void gs_append_sim_title(gs_text *out, const json_t *records);

void gs_append_sim_table(gs_text *out, const json_t *records);
/* What a reader of the table must know about its figures. */
void gs_append_sim_notes(gs_text *out, const json_t *records);
void gs_append_sim_json(gs_text *out, const json_t *records);
void gs_append_sim_csv(gs_text *out, const json_t *records);
void gs_append_sim_chart(gs_text *out, const json_t *records);

/* What --list prints. */
void gs_append_sim_catalogue(gs_text *out, gs_sim_preset preset);
#endif
