/* emitter.h: writing one function of a twin. Operands and registers are passed around as their text. */
#ifndef GS_INSTRUMENT_PTX_EMIT_EMITTER_H
#define GS_INSTRUMENT_PTX_EMIT_EMITTER_H
#include "instrument/ptx/analysis/passes.h"

/* Names that the twin adds. Those at module level also take the twin's suffix. */
#define GS_BLOCK_PARAMETER "__gpusan_block"
#define GS_BLOCK_REGISTER "%gs_block"
#define GS_CALLERS_REGISTER "%gs_callers"
#define GS_THREAD_REGISTER "%gs_thread"
#define GS_USED_TAGS_REGISTER "%gs_used"
#define GS_COUNTED_REGISTER "%gs_counted"
#define GS_DEFUSED_REGISTER "%gs_defused"
#define GS_SPILLS_REGISTER "%gs_spills"
#define GS_FAILURE_HANDLER "__gpusan_fail"
#define GS_USE_HANDLER "__gpusan_use"
#define GS_DYNAMIC_SHARED "__gpusan_dynamic"
#define GS_LOCAL_SINK "__gpusan_sink"
#define GS_BLOCK_COPY "__gpusan_copy"
#define GS_OVERREACH_FLAG "__gpusan_overreach"

/* Offsets in the local memory that a thread's functions share: the bounds of results, the last epoch, and its cells. */
enum {
    GS_THREAD_EPOCH = 128,
    GS_THREAD_CELLS = GS_THREAD_EPOCH + 16,
    GS_THREAD_CELL_BITS = 6,
    GS_THREAD_BYTES = GS_THREAD_CELLS + (8 << GS_THREAD_CELL_BITS),
};

typedef enum { GS_PREDICATE, GS_WORD, GS_DOUBLE, GS_REGISTER_KINDS } gs_register_kind;

typedef struct {
    const char *base, *size; /* 64 bits each */
    const char *tag;         /* 32 bits, as in abi.h; NULL for 0 */
} gs_bounds_text;

/* An access that may have failed its check. */
typedef struct {
    const char *address; /* of its first byte that is used */
    const char *length;  /* 32 bits */
    const char *flags;   /* 32 bits: its site, and GS_ACCESS_ flags */
    const char *anchor;  /* as in gs_fault_record, or NULL */
    gs_bounds_text bounds;
    const char *input, *code_offset; /* as in gs_fault_record; NULL unless the access is in machine code */
} gs_failed_access;

typedef struct {
    const gs_site_use *site;
    const char *passes;
    const char *goes_ahead;
    gs_failed_access access;
} gs_late_report;

typedef struct {
    size_t index;
    gs_ptx_statement statement; /* with copies of the operands that could change */
} gs_deferred;

/* What must wait, within one block, for the branches that checks make. */
typedef struct {
    GS_VECTOR(gs_deferred) deferred;
    GS_VECTOR(gs_late_report) late_reports;
    size_t open_until;     /* the last statement that can be fused with a product that has been written */
    int scope_depth;       /* inside a scope, a call's arguments are being stored */
    bool passes_arguments; /* the same, where there is no scope */
} gs_schedule;

typedef struct {
    const char *name;
    gs_register_kind kind;
} gs_typed_register;

typedef GS_VECTOR(gs_typed_register) gs_register_list;

/* The addresses that the device heap has given out, shifted as in gs_device_heap. */
typedef struct {
    const char *first, *count;
} gs_heap_span;

typedef struct {
    gs_rewrite_state *twin;
    const gs_unit *unit;
    unsigned level; /* which copy of the function this is; see gs_level_of_call */
    gs_text *out;   /* one of the two below */
    gs_text *prologue, *body;
    uint32_t register_counts[GS_REGISTER_KINDS];
    uint32_t label_count;
    const gs_ptx_block *block_of_lookup; /* the last one */
    gs_bounds_text last_leaf;            /* registers, once a lookup in a loop has them */
    gs_heap_span heap_span;              /* the same */
    bool fills_cache;     /* its lookups pass over last_leaf, so that an attempt will find their objects in the cache */
    size_t statement;     /* the present one */
    gs_string_map fields; /* of the launch block, that the prologue has loaded */
    const char *block_for_call;      /* the launch block's address, for the call being prepared */
    const gs_unit *direct_callee;    /* that the call being prepared goes to, in place of its dispatcher; or NULL */
    const char *location;            /* generic, that the present statement moves pointers to or from; or NULL */
    const char **displaced_cells;    /* one for each of the function's mortal slots */
    const gs_ptx_block *copied_loop; /* the header of the loop whose copy is being written, or NULL */
    const bool *is_tested_ahead;     /* then by check */
    const char *failed_attempts;     /* a register with a bit for each kind of attempt at each run, or NULL */
    uint32_t attempt_count;
    struct {
        size_t first, end;
    } tested_run; /* the statements whose copy with no checks is being written */
    GS_VECTOR(const char *) cold_code;
    gs_schedule schedule;
    gs_register_list spills;
    bool paces_loops;
    uint32_t local_sink_bytes;
    bool copies_block;
    unsigned used_endings; /* a bit each for ret, exit and trap */
} gs_emitter;

/* A block's shared addresses have its rank in the cluster above these bits. */
enum { GS_SHARED_WINDOW_MASK = 0xffffff };

/* emitter.c */
void gs_emit(gs_emitter *emitter, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Writes "OPCODE new, OPERANDS;" and returns the new register. */
const char *gs_compute(gs_emitter *emitter, gs_register_kind kind, const char *opcode, const char *operands, ...)
    __attribute__((format(printf, 4, 5)));
const char *gs_new_register(gs_emitter *emitter, gs_register_kind kind);
/* Keeps the register's present value at GS_SPILLS_REGISTER, and from now on loads it before each instruction that names
 * it. The register must not be written again. */
void gs_spill_register(gs_emitter *emitter, gs_register_kind kind, const char *name);
/* The same, but only in a function that has spilled others. */
void gs_set_aside(gs_emitter *emitter, gs_register_kind kind, const char *name);
const char *gs_new_label(gs_emitter *emitter);
void gs_emit_label(gs_emitter *emitter, const char *label);
/* Forgets what has been written since the text had this length. */
void gs_take_back(gs_emitter *emitter, size_t length);

/* Code that seldom runs, which is put at the function's end. What is written between the first two calls runs if the
 * predicate holds, and what is written between the last two runs if not. */
typedef struct {
    const char *start, *done;
    size_t length;
} gs_cold_path;

gs_cold_path gs_branch_unless(gs_emitter *emitter, const char *predicate);
void gs_begin_cold_path(gs_emitter *emitter, gs_cold_path *path);
void gs_end_cold_path(gs_emitter *emitter, const gs_cold_path *path);

const char *gs_literal(gs_emitter *emitter, int64_t value);
/* A predicate: whether this generic address is in the shared memory of any block that the twin can reach. */
const char *gs_is_shared(gs_emitter *emitter, const char *address);
/* Each takes NULL for a predicate that does not matter. */
const char *gs_and(gs_emitter *emitter, const char *a, const char *b);
const char *gs_or(gs_emitter *emitter, const char *a, const char *b);
const char *gs_not(gs_emitter *emitter, const char *predicate);
/* A predicate: whether the word has any of the bits. */
const char *gs_has_bits(gs_emitter *emitter, const char *word, uint32_t bits);
const char *gs_low_word(gs_emitter *emitter, const char *wide);
const char *gs_high_word(gs_emitter *emitter, const char *wide);
bool gs_is_in_loop(const gs_emitter *emitter);
/* "@p ", "@!p " or "". */
const char *gs_guard_of(gs_emitter *emitter, const gs_ptx_statement *statement);
/* A field of the launch block. The second form loads it on the spot even in a callee, for code that seldom runs. */
const char *gs_block_field(gs_emitter *emitter, gs_register_kind kind, size_t offset);
const char *gs_load_block_field(gs_emitter *emitter, gs_register_kind kind, size_t offset);
/* A generic pointer to the launch block, for a callee. */
const char *gs_block_address(gs_emitter *emitter);

/* bounds.c */
const char *gs_origin_base(gs_emitter *emitter, const gs_origin *origin, bool is_relative);
gs_bounds_text gs_origin_bounds(gs_emitter *emitter, const gs_origin *origin, bool is_relative);
gs_bounds_text gs_bounds_beside(gs_emitter *emitter, const gs_ptx_register *reg);
gs_bounds_text gs_bounds_of(gs_emitter *emitter, const gs_ptx_operand *operand);
gs_bounds_text gs_unknown_bounds_text(gs_emitter *emitter);
gs_bounds_text gs_any_relative_bounds(gs_emitter *emitter);
gs_bounds_text gs_select_bounds(gs_emitter *emitter, gs_bounds_text a, gs_bounds_text b, const char *choose_a);
gs_bounds_text gs_ended_if(gs_emitter *emitter, gs_bounds_text bounds, const char *has_ended);
void gs_move_bounds(gs_emitter *emitter, const char *guard, gs_bounds_text to, gs_bounds_text from);
/* If the predicate is true, moves them and goes to `done`. */
void gs_take_bounds_if(gs_emitter *emitter, const char *condition, gs_bounds_text to, gs_bounds_text from,
                       const char *done);
/* For a result: the base, with the tag in its highest bits. */
const char *gs_packed_base(gs_emitter *emitter, gs_bounds_text bounds);
/* The tag of a pointer whose object starts at `base`. */
const char *gs_tag_unless_equal(gs_emitter *emitter, const char *pointer, const char *base);
gs_bounds_text gs_look_up(gs_emitter *emitter, const char *address);
/* The same, with the tag of a pointer whose origin is not known. */
gs_bounds_text gs_bounds_by_address(gs_emitter *emitter, const char *address);
/* After a statement: updates the bounds beside the registers that it wrote. */
void gs_emit_carried_bounds(gs_emitter *emitter, size_t statement);

/* lookup.c: the bounds of the allocation, pool's block or heap block that an address is in, else unknown ones. */
typedef struct {
    gs_bounds_text bounds;
    const char *is_start; /* a predicate: the address starts its object, even if the bounds begin lower. Or NULL */
} gs_looked_up;

gs_looked_up gs_look_up_allocation(gs_emitter *emitter, const char *address, bool asks_heap);

/* check.c: before a check's first access. Its accesses then use gs_checked_address as their base, and, if
 * gs_is_predicated, run only under gs_check_guard. For a memory operand, the guard says only whether it passed. */
void gs_emit_check(gs_emitter *emitter, const gs_check *check);
/* The test alone, as a predicate. */
const char *gs_test_check(gs_emitter *emitter, const gs_check *check);
bool gs_is_predicated(const gs_rewrite_state *twin, const gs_check *check);
const char *gs_checked_address(gs_emitter *emitter, const gs_check *check);
const char *gs_check_guard(gs_emitter *emitter, const gs_check *check);
const char *gs_kept_index(gs_emitter *emitter, size_t statement);
/* What the check's accesses add their offsets to. */
const char *gs_address_of(gs_emitter *emitter, const gs_check *check);
/* `lowest` is the lowest byte that the check covers. */
gs_bounds_text gs_checked_bounds(gs_emitter *emitter, const gs_check *check, const char *lowest);

/* window.c */
/* A predicate: whether the address is in the function's own stack frame. NULL if it has none. */
const char *gs_is_in_live_frame(gs_emitter *emitter, const char *address, bool is_generic);
/* For a twin that measures the stack: the names of two registers with the lowest and highest local addresses of the
 * callers' arrays ("in"), or of those and the function's own ("out"). The second function sets the latter. */
const char *gs_frames_register(gs_rewrite_state *twin, const char *direction, bool is_end);
void gs_declare_frames(gs_emitter *emitter);
const char *gs_dynamic_shared_base(gs_emitter *emitter);
/* From the start of the block's shared memory to its end, 32 bits. */
const char *gs_shared_window_bytes(gs_emitter *emitter);
/* All the shared memory that the block can touch without a fault. */
gs_bounds_text gs_shared_window(gs_emitter *emitter, bool is_generic);

/* failure.c: for an immediate check. This goes after the check, and before each access that it covers. */
void gs_emit_failure(gs_emitter *emitter, const gs_check *check, const gs_member *member);
/* For an access that is made whatever the handler says. The thread must be free to branch. */
void gs_report_at_once(gs_emitter *emitter, const gs_site_use *site, const gs_failed_access *access);
/* Calls the handler for the failed accesses at which the thread could not branch. */
void gs_emit_late_reports(gs_emitter *emitter);
void gs_declare_failure_state(gs_emitter *emitter);
/* A predicate; NULL if the function has no immediate site. */
const char *gs_has_counted_failure(gs_emitter *emitter);
/* `guard` is as gs_guard_of gives it. */
void gs_emit_use(gs_emitter *emitter, const char *guard, const gs_check *check);
void gs_emit_use_of_tag(gs_emitter *emitter, const char *guard, const char *tag);
/* The tags that the function has used and that the host has asked to have reported. */
const char *gs_watched_uses(gs_emitter *emitter);
/* As the function ends. */
void gs_emit_last_reports(gs_emitter *emitter);

/* live.c */
typedef struct {
    const char *goes_ahead;
    const char *is_part;   /* as in gs_live_leaf */
    const char *is_global; /* NULL if it always is */
    gs_bounds_text hit;
} gs_landing;

/* A predicate. `bytes` has 64 bits, and is not 0. */
const char *gs_bounds_hold(gs_emitter *emitter, gs_bounds_text bounds, const char *address, const char *bytes);
/* If `passes` is a predicate, this makes no branch, and the answer counts only where that is false. */
gs_landing gs_find_landing(gs_emitter *emitter, const gs_failed_access *access, const char *passes);

/* handlers.c: `scratch` is as for gs_emit_functions. */
void gs_emit_handlers(gs_rewrite_state *twin, gs_text *out, gs_text *scratch);
/* The bodies of the two handlers. The first returns the register with its result. */
const char *gs_emit_failure_handler(gs_emitter *emitter, const gs_failed_access *access);
void gs_emit_use_handler(gs_emitter *emitter, const char *tags);

/* queue.c: for a twin that inlines its handlers. */
void gs_queue_failure(gs_emitter *emitter, const gs_site_use *site, const gs_failed_access *access,
                      const char *goes_ahead);
void gs_declare_queue(gs_emitter *emitter);
void gs_report_queue(gs_emitter *emitter);

/* schedule.c */
/* Writes floating-point arithmetic, now or later. Returns false if it leaves the instruction to the caller. */
bool gs_emit_arithmetic(gs_emitter *emitter, size_t index);
/* Before a statement is written, and after its checks: writes the deferred instructions that must come first. */
void gs_make_way(gs_emitter *emitter, size_t index);
/* Whether a check of this statement can branch without changing a result. */
bool gs_may_branch(gs_emitter *emitter, size_t index);
/* The same, once all that is deferred has been written. */
bool gs_may_part(gs_emitter *emitter, size_t index);
/* The same at the present statement, for a branch that is no check's. */
bool gs_may_loop(gs_emitter *emitter);
/* Between two copies of one block. */
void gs_start_next_trip(gs_emitter *emitter);
/* At the end of a block. */
void gs_emit_deferred(gs_emitter *emitter);

/* memory_operands.c: the first two write the statement, given as `changed`, with all that goes around it. */
void gs_emit_special_access(gs_emitter *emitter, size_t index, gs_ptx_statement *changed);
void gs_emit_mapping(gs_emitter *emitter, size_t index, const gs_ptx_statement *changed);
/* 64 bits; NULL unless the check has a memory operand whose count is in a register. */
const char *gs_operand_length(gs_emitter *emitter, const gs_ptx_memory_operand *memory_operand);
/* A predicate, as `executes` is; NULL stands for always. */
const char *gs_operand_is_accessed(gs_emitter *emitter, const gs_ptx_memory_operand *memory_operand,
                                   const char *executes);

/* tensor_copies.c: before a copy that has a `tensor` among its memory operands. */
void gs_emit_tensor_check(gs_emitter *emitter, size_t index);
/* A predicate: whether the copies need no test, since every map that was acquired lies in its object. */
const char *gs_maps_are_harmless(gs_emitter *emitter);
/* After any instruction. `instruction` has the guard that it ran under. */
void gs_emit_map_step(gs_emitter *emitter, size_t index, const gs_ptx_statement *instruction);

/* abort_mark.c: before a statement. Writes nothing unless that is a trap or a call of __assertfail. */
void gs_emit_abort_mark(gs_emitter *emitter, size_t index);

/* call.c */
gs_register_list gs_hidden_parameters(gs_rewrite_state *twin, const gs_unit *unit);
void gs_declare_call_support(gs_emitter *emitter);
const char *gs_callers_of(const gs_emitter *emitter);
/* Before the first of a call's arguments is stored. */
void gs_prepare_call(gs_emitter *emitter, const gs_ptx_statement *call);
/* `call` is a copy with room for one more operand. */
void gs_emit_call(gs_emitter *emitter, size_t index, gs_ptx_statement *call);
/* Before a statement: if it stores an argument or a result, passes the bounds along. */
void gs_emit_passed_bounds(gs_emitter *emitter, size_t index);
gs_bounds_text gs_received_bounds(gs_emitter *emitter, const gs_word *word);
void gs_emit_dead_end(gs_emitter *emitter, size_t index);
void gs_emit_depth_guard(gs_emitter *emitter);

/* direct_calls.c: if the statement starts a call of a dispatcher, this may write all of it, and move `index` to its
 * last. */
bool gs_emit_direct_calls(gs_emitter *emitter, size_t *index);

/* stored.c */
void gs_emit_frame_entry(gs_emitter *emitter);
void gs_emit_frame_exit(gs_emitter *emitter);
/* Before a statement: sets the emitter's location, and if it stores pointers, stores their bounds. */
void gs_emit_stored_bounds(gs_emitter *emitter, size_t index);
gs_bounds_text gs_recall_bounds(gs_emitter *emitter, const char *pointer, size_t lane, gs_bounds_text otherwise);
const char *gs_generic_address(gs_emitter *emitter, const gs_ptx_operand *address, gs_ptx_space space);
/* The bounds of the address in the tensor map at `map`, for the rest of the launch. The second returns a predicate:
 * whether they were found. */
void gs_store_map_bounds(gs_emitter *emitter, const char *map, const char *address, gs_bounds_text bounds);
const char *gs_recall_map_bounds(gs_emitter *emitter, const char *map, const char *address, gs_bounds_text *bounds);

/* heap.c */
extern const char gs_heap_functions[];
gs_bounds_text gs_look_in_heap(gs_emitter *emitter, const char *address, gs_bounds_text otherwise);
gs_bounds_text gs_unless_freed(gs_emitter *emitter, gs_bounds_text bounds);
/* Returns gs_fault_record's heap_calls, and adds to its flags. */
const char *gs_heap_calls_of(gs_emitter *emitter, const char *base, const char *flags);
void gs_emit_malloc(gs_emitter *emitter, size_t index);
void gs_emit_free(gs_emitter *emitter, size_t index);

/* record.c */
void gs_emit_record_declarations(gs_emitter *emitter);
/* `words` has an operand for each word that the site keeps. */
void gs_emit_record(gs_emitter *emitter, const gs_site_use *site, const char *is_fine, const char *const *words);
/* Only a defused access can keep a loop from ending. */
void gs_emit_defusal(gs_emitter *emitter, const char *goes_ahead);
/* Reports and forgets the failures so far, if there are any. */
void gs_emit_flush(gs_emitter *emitter);
void gs_emit_loop_pace(gs_emitter *emitter);
/* Its two parts. The first returns a predicate: whether the second would do nothing. */
const char *gs_count_trip(gs_emitter *emitter);
void gs_emit_loop_flush(gs_emitter *emitter);
/* In place of ret, exit or trap. */
void gs_emit_leave(gs_emitter *emitter, gs_ptx_operation how);
void gs_emit_reporting_exits(gs_emitter *emitter);

/* statement.c */
/* Whether the code being written runs only if the check has passed ahead of its loop; or of its loop or run. */
bool gs_is_tested_in_loop(const gs_emitter *emitter, const gs_check *check);
bool gs_is_tested_ahead(const gs_emitter *emitter, const gs_check *check);
/* What goes before an access that has a check. */
void gs_emit_check_of(gs_emitter *emitter, size_t index);
void gs_emit_statement(gs_emitter *emitter, size_t index);
void gs_emit_statements(gs_emitter *emitter);
void gs_emit_instruction(gs_emitter *emitter, size_t index);
/* Writes an instruction with no check before it and no bounds after it. `guard` replaces its own, unless it is NULL. */
void gs_emit_bare_instruction(gs_emitter *emitter, size_t index, const char *guard);

/* speculation.c: each writes nothing, and returns false, unless the code loads a pointer and goes through it. The first
 * writes the run that starts at the statement, and moves `index` to its last. The second writes an attempt at several
 * trips of a loop of one block, which goes to `done`, or else falls through with nothing changed. */
bool gs_emit_speculated_run(gs_emitter *emitter, size_t *index);
bool gs_emit_speculated_trips(gs_emitter *emitter, const gs_ptx_block *loop, uint32_t trips, const char *done);

/* copy_runs.c: writes the statement, or the run of cp.async that it starts. Returns the last one's index. */
size_t gs_emit_copy_run(gs_emitter *emitter, size_t index);

/* run_versioning.c: writes the run that the statement starts, and moves `index` to its last; or returns false. */
bool gs_emit_versioned_run(gs_emitter *emitter, size_t *index);

/* loop_versioning.c: writes the loop's label, a test and a copy with fewer checks; or nothing, and returns false. */
bool gs_emit_versioned_loop(gs_emitter *emitter, const gs_ptx_block *header);
/* Inside a copy, the loop's own blocks are the copy's. */
const char *gs_block_label(gs_emitter *emitter, const gs_ptx_block *block);

/* function.c: `scratch` is two texts for its own use. */
void gs_emit_functions(gs_rewrite_state *twin, gs_text *out, gs_text *scratch);
/* Follows the signature: the declarations that the emitter needs, its prologue and body, and the closing brace. */
void gs_finish_function(gs_emitter *emitter, gs_text *out);
/* A function can have several checked copies. Only those at level 0 can recur, and each call of a recursive function
 * goes down a level. */
unsigned gs_level_of_call(const gs_unit *callee, unsigned level);
const char *gs_twin_name_of(gs_rewrite_state *twin, const gs_unit *unit, unsigned level);

/* report.c */
typedef struct {
    const char *site, *flags, *words[GS_KEEP_COUNT];
    const char *tag, *hit_base, *hit_bytes, *anchor, *input, *code_offset; /* or NULL */
} gs_failure;

void gs_split_into_words(gs_emitter *emitter, gs_failure *failure, gs_kept_word low, const char *wide);
/* Returns the counter. Goes to `otherwise` unless this is the first failure there. */
const char *gs_count_failure(gs_emitter *emitter, const char *site, const char *otherwise);
void gs_emit_mailbox_record(gs_emitter *emitter, const gs_failure *failure, const char *counter);
void gs_emit_use_notice(gs_emitter *emitter, const char *reported, const char *mixed);

void gs_declare_input_table(const gs_rewrite_state *twin, gs_text *out);
/* Ends with a branch to the label `then`. */
void gs_emit_report(gs_emitter *emitter, const gs_failure *failure, const char *then);
/* The same for a site that is no access: a bad free, a bad call, or calls that recur too deeply. */
void gs_emit_call_failure(gs_emitter *emitter, const char *site, const char *pointer, gs_bounds_text bounds,
                          const char *then);
#endif
