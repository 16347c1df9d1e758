/* docs/reference/simulator.md describes these fields. Once released, a field keeps its name and meaning. */
#include "cli/sim/formats.h"
#include "report/demangle.h"
#include "report/fields.h"

enum { RECORD_VERSION = 1 };

const char *const gs_traffic_class_names[GS_TRAFFIC_CLASSES] = {"data",    "rmw",      "counter", "mac",   "tree",
                                                                "summary", "overflow", "scan",    "parity"};

typedef struct {
    bool failed;
} builder;

static void put(builder *making, json_t *object, const char *key, json_t *value)
{
    making->failed |= json_object_set_new(object, key, value) != 0;
}

static void put_count(builder *making, json_t *object, const char *key, uint64_t count)
{
    put(making, object, key, json_integer((json_int_t)(count < INT64_MAX ? count : INT64_MAX)));
}

static void put_text(builder *making, json_t *object, const char *key, const char *text)
{
    if (text && *text)
        put(making, object, key, gs_string_value(text));
}

static json_t *bytes_by_class(builder *making, const uint64_t *bytes)
{
    json_t *object = json_object();
    for (unsigned i = 0; i < GS_TRAFFIC_CLASSES; i++)
        put_count(making, object, gs_traffic_class_names[i], bytes[i]);
    return object;
}

static json_t *tally_record(builder *making, const gs_sim_tally *tally)
{
    static const char *const cache_names[GS_METADATA_CACHES] = {"counter", "mac", "tree", "summary"};
    json_t *object = json_object();
    put_count(making, object, "bytes", tally->memory_bytes);
    put(making, object, "read", bytes_by_class(making, tally->read_bytes));
    put(making, object, "written", bytes_by_class(making, tally->written_bytes));
    json_t *caches = json_object();
    for (unsigned i = 0; i < GS_METADATA_CACHES; i++) {
        json_t *cache = json_object();
        put_count(making, cache, "hits", tally->lookups[i].hits);
        put_count(making, cache, "primary_misses", tally->lookups[i].primary_misses);
        put_count(making, cache, "secondary_misses", tally->lookups[i].secondary_misses);
        put(making, caches, cache_names[i], cache);
    }
    put(making, object, "caches", caches);
    put_count(making, object, "sector_requests", tally->sector_requests);
    put_count(making, object, "overflows", tally->overflows);
    put_count(making, object, "mispredictions", tally->mispredictions);
    put_count(making, object, "trials", tally->trials);
    put_count(making, object, "victim_hits", tally->victim_hits);
    put_count(making, object, "persists", tally->persists);
    put_count(making, object, "hashes", tally->hashes);
    return object;
}

static json_t *settings_record(builder *making, const gs_sim_settings *settings, const gs_sim_mode *mode)
{
    json_t *object = json_object();
    unsigned features = gs_sim_features(settings, mode);
    for (const gs_sim_setting *setting = gs_sim_setting_table; setting->name; setting++) {
        if (setting->needs & ~features)
            continue;
        gs_text value = {0};
        gs_append_setting(&value, setting, gs_sim_setting_value(settings, setting));
        put(making, object, setting->name, value.failed ? NULL : json_string(value.bytes));
        gs_text_release(&value);
    }
    return object;
}

static json_t *input_record(builder *making, const gs_sim_task *task, const char *name)
{
    const gs_survey *survey = task->survey;
    json_t *object = json_object();
    put_text(making, object, "kind", task->mode.input & GS_HAS_WORKLOAD ? "workload" : "trace");
    put_text(making, object, "name", name);
    if (!(task->mode.input & GS_HAS_WORKLOAD)) {
        put_text(making, object, "program", survey->program);
        put_text(making, object, "device", survey->device);
        put_text(making, object, "recorder", survey->recorder);
    }
    put_count(making, object, "launches", survey->launches);
    put_count(making, object, "blocks", survey->blocks);
    put_count(making, object, "unrecorded_blocks", survey->unrecorded_blocks);
    put_count(making, object, "lost_records", survey->lost_records);
    put_count(making, object, "host_line_accesses", survey->host_touches);
    put(making, object, "has_compressed_sizes", json_boolean(survey->has_sizes));
    json_t *unseen = json_array();
    for (size_t i = 0; i < survey->unseen.count; i++) {
        const gs_unseen_kernel *kernel = survey->unseen.items[i];
        json_t *entry = json_object();
        if (*kernel->name)
            put(making, entry, "kernel", gs_demangled_value(kernel->name));
        put_text(making, entry, "reason", kernel->reason);
        put_count(making, entry, "launches", kernel->launches);
        making->failed |= json_array_append_new(unseen, entry) != 0;
    }
    put(making, object, "unseen", unseen);
    return object;
}

/* A program that does nothing is no slower under any scheme. */
static double ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 1;
}

static void put_times(builder *making, json_t *record, uint64_t time_ps, uint64_t baseline_ps)
{
    put(making, record, "slowdown", json_real(ratio(time_ps, baseline_ps)));
    put(making, record, "extra_time", json_real(ratio(time_ps, baseline_ps) - 1));
    put(making, record, "speed_loss", json_real(1 - ratio(baseline_ps, time_ps)));
    put_count(making, record, "time_ps", time_ps);
    put_count(making, record, "baseline_time_ps", baseline_ps);
}

static void put_outcomes(builder *making, json_t *record, const gs_sim_mode *mode, const gs_sim_result *result)
{
    static const char *const attacks[] = {NULL, "flip", "splice", "replay", "replay-counter"};
    static const char *const outcomes[] = {NULL, "detected", "harmless", "silent", "not-applicable"};
    put_text(making, record, "attack", attacks[mode->attack]);
    put_text(making, record, "outcome", outcomes[result->outcome]);
    if (!mode->crashes)
        return;
    json_t *crashes = json_object();
    put_count(making, crashes, "tried", result->crashes.crashes);
    put_count(making, crashes, "recovered", result->crashes.recovered);
    put_count(making, crashes, "tree_errors", result->crashes.tree_errors);
    put_count(making, crashes, "mac_errors", result->crashes.mac_errors);
    put_count(making, crashes, "wrong_states", result->crashes.wrong_states);
    put(making, record, "crashes", crashes);
}

static json_t *scheme_record(builder *making, const gs_sim_mode *mode, const gs_study_row *row, gs_sim_preset preset)
{
    static const char *const presets[GS_PRESET_COUNT] = {"volta", "h100"};
    const gs_sim_result *result = &row->own->result;
    const gs_sim_result *baseline = &row->baseline->result;
    bool is_nvm = row->own->settings.is_nvm;
    json_t *record = json_object();
    put_text(making, record, "type", "scheme");
    put_count(making, record, "version", RECORD_VERSION);
    put_text(making, record, "scheme", row->label);
    put_text(making, record, "baseline", is_nvm ? "nvm" : "none");
    put_text(making, record, "preset", mode->input & GS_HAS_GPU ? presets[preset] : NULL);
    put_text(making, record, "model", mode->is_timed ? "timing" : "count");
    put(making, record, "functional", json_boolean(mode->is_functional));
    put(making, record, "extrapolated", json_boolean(is_nvm && mode->input & GS_HAS_GPU));
    if (mode->is_timed)
        put_times(making, record, result->time_ps, baseline->time_ps);
    put(making, record, "traffic", json_real(ratio(result->kernels.memory_bytes, baseline->kernels.memory_bytes)));
    put_outcomes(making, record, mode, result);
    put_count(making, record, "protected_bytes", result->protected_bytes);
    put(making, record, "kernels", tally_record(making, &result->kernels));
    if (!is_nvm) {
        put_count(making, record, "copy_time_ps", result->transfer_ps);
        put(making, record, "transfers", tally_record(making, &result->transfers));
    }
    put(making, record, "settings", settings_record(making, &row->own->settings, mode));
    return record;
}

json_t *gs_make_sim_records(const gs_study *study, const char *input_name, gs_sim_preset preset)
{
    builder making = {0};
    json_t *records = json_array();
    json_t *input = input_record(&making, &study->task, input_name);
    for (size_t i = 0; i < study->row_count; i++) {
        json_t *record = scheme_record(&making, &study->task.mode, &study->rows[i], preset);
        put(&making, record, "input", json_incref(input));
        making.failed |= json_array_append_new(records, record) != 0;
    }
    json_decref(input);
    if (!making.failed)
        return records;
    json_decref(records);
    return NULL;
}
