/* fields.h: reading and writing the fields of a record. A record is a JSON object, as docs/reference/json.md
 * describes it, and the text report is made from the same records. Every function here accepts a NULL record. */
#ifndef GS_REPORT_FIELDS_H
#define GS_REPORT_FIELDS_H
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* These yield NULL, 0 or false for a field that is absent or of another type. */
const char *gs_field_string(const json_t *record, const char *key);
long long gs_field_number(const json_t *record, const char *key);
bool gs_field_flag(const json_t *record, const char *key);
bool gs_has_field(const json_t *record, const char *key);
/* Also true if both lack it. */
bool gs_same_field(const json_t *a, const json_t *b, const char *key);

/* Adds an empty array if the field is absent. */
json_t *gs_array_field(json_t *record, const char *key);

/* A JSON string from any bytes. */
json_t *gs_string_value(const char *bytes);

/* These leave the field out if the value is NULL, 0, false or empty. gs_set_array takes over the caller's reference. */
void gs_set_string(json_t *record, const char *key, const char *bytes);
void gs_set_nonzero(json_t *record, const char *key, uint64_t number);
void gs_set_flag(json_t *record, const char *key, bool flag);
void gs_set_array(json_t *record, const char *key, json_t *array);

/* Numbers stop at the largest that Jansson holds. An absent field stays absent when 0 is added. */
void gs_set_number(json_t *record, const char *key, uint64_t number);
void gs_add_number(json_t *record, const char *key, uint64_t number);

/* Addresses are hexadecimal strings, because many JSON readers round large numbers. */
void gs_set_address(json_t *record, const char *key, uint64_t address);
#endif
