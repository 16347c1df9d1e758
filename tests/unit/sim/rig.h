/* rig.h: ways for the simulator's tests to run it: a whole workload, a scripted kernel, or the engine alone. */
#ifndef TEST_RIG_H
#define TEST_RIG_H
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "sim/study.h"
#include "trace/records.h"
#include "trace/writer.h"

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define TIMED ((gs_sim_mode){.is_timed = true})
#define COUNTED ((gs_sim_mode){.is_timed = false})

/* A scheme is written as for --scheme, and settings as for --set. */
gs_sim_settings settings_of(const char *scheme);
gs_sim_result run_workload(const char *workload, const char *scheme, const char *settings, gs_sim_mode mode);
uint64_t class_sum(const gs_sim_tally *tally);

/* The trace is written between these two calls. */
gs_trace_writer *begin_script(void);
gs_sim_result run_script(const char *scheme, gs_sim_mode mode);
void script_transfer(uint64_t direction, uint64_t address, uint64_t size_bytes);
/* One block, in which each warp has `count` records. */
void script_kernel(const gs_trace_record *records, size_t count, unsigned warps);
gs_trace_record access_of(gs_trace_operation operation, uint64_t address, unsigned size_bytes);

/* An engine of its own, which lasts until the next call or the program's end. */
gs_engine *make_engine(const char *scheme, gs_sim_mode mode);
gs_location location_at(const gs_engine *engine, uint32_t domain, uint32_t line);
/* These end the access before they return. */
void read_line(gs_engine *engine, gs_location location);
void write_line(gs_engine *engine, gs_location location);
/* Empties the caches and zeroes the tally. */
const gs_sim_tally *start_cold(gs_engine *engine);
#endif
