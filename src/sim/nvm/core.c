#include "sim/nvm/core.h"

typedef struct {
    gs_nvm *nvm;
    const gs_survey *survey;
    gs_tags cache;
} core;

static void access_line(core *cpu, uint32_t line, bool is_store)
{
    gs_nvm *nvm = cpu->nvm;
    bool persists = is_store && nvm->settings->persist;
    if (!gs_tags_find(&cpu->cache, line)) {
        uint64_t latency = gs_nvm_read(nvm, line);
        nvm->now += is_store ? 0 : latency;
    }
    gs_tag evicted = gs_tags_fill(&cpu->cache, gs_make_tag(line, 1, is_store && !persists));
    if (gs_tag_dirty(evicted))
        gs_nvm_write(nvm, (uint32_t)gs_tag_key(evicted));
    if (persists)
        gs_nvm_write(nvm, line);
}

static void execute(core *cpu, const gs_trace_record *record)
{
    cpu->nvm->now += (uint64_t)record->gap + 1;
    if (record->operation == GS_TRACE_FENCE)
        gs_nvm_barrier(cpu->nvm);
    for (const gs_trace_touch *touch = record->touches; touch < record->touches + record->touch_count; touch++) {
        uint32_t line = 0;
        for (unsigned half = 0; half < 2; half++)
            if (touch->bytes[2 * half] | touch->bytes[2 * half + 1] && gs_translate(cpu->survey, touch->line, &line))
                access_line(cpu, 2 * line + half, record->operation != GS_TRACE_LOAD);
    }
}

void gs_run_on_core(gs_nvm *nvm, gs_source *source, const gs_survey *survey, gs_step_count *progress)
{
    core cpu = {.nvm = nvm, .survey = survey};
    gs_tags_init(&cpu.cache, nvm->arena, nvm->settings->core_cache_bytes, GS_NVM_LINE_BYTES,
                 (unsigned)nvm->settings->cache_ways);
    gs_trace_record record;
    for (gs_trace_item item; source->next_item(source, &item);) {
        for (gs_source_block *block; item.type == GS_TRACE_KERNEL && (block = source->open_block(source));) {
            for (; source->next_record(source, block, 0, &record); gs_count_steps(progress, gs_record_steps(&record)))
                execute(&cpu, &record);
            source->close_block(source, block);
        }
    }
}
