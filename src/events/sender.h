/* sender.h: a checked process's end of the channel to gpusan.
 * Thread-safe, safe across fork and exec, leaves errno alone, never prints or exits. Whatever a call has recorded
 * when it returns reaches the report, even if the process then crashes or calls _exit. */
#ifndef GS_EVENTS_SENDER_H
#define GS_EVENTS_SENDER_H
#include "base/message.h"
#include "base/programs.h"
#include "events/event.h"

/* The environment variable that names the channel's folder. */
#define GS_CHANNEL_VARIABLE "GPUSAN_CHANNEL"
/* The one that tells a child which listener its errors go to. */
#define GS_LISTENER_VARIABLE "GPUSAN_LISTENER"
/* A format for the file in which a listener gets its errors, from the channel's folder and the listener's id. */
#define GS_LISTENER_FILE "%s/errors-%u"

typedef enum { GS_COMPARE_FASTEST, GS_COMPARE_ON_HOST, GS_COMPARE_ON_DEVICE } gs_comparison;
typedef enum { GS_STAND_INS_AUTO, GS_STAND_INS_ALWAYS, GS_STAND_INS_NEVER } gs_stand_in_policy;

/* The options that matter inside the program. */
typedef struct {
    bool leak_check;
    bool rewrite_kernels;     /* false under --mode=guard */
    bool native_allocator;    /* --allocator=native */
    bool allows_cross_object; /* an access that lands wholly inside another live object is no error */
    bool no_proofs, forces_proofs;
    gs_stand_in_policy stand_ins;
    bool stats;
    bool shows_progress;     /* gpusan has a terminal */
    bool waits_for_launches; /* --sync */
    bool guard_pages, guards_start;
    uint8_t guard_alignment_halvings; /* how many times the usual alignment is halved */
    bool halt_on_error;
    bool skip_host_calls;     /* the ranges of copies, fills and maps are not checked */
    gs_comparison comparison; /* where red zones are compared with their pattern */
    bool records;             /* `gpusan trace` */
    bool skip_sizes;
    uint32_t block_limit, launch_limit; /* 0: none */
    bool ignores_racing_free;           /* a use that races with a stream-ordered free is not reported */
    bool reports_api_errors;
    bool skips_children;                /* only the program's own process is checked */
    uint64_t launch_skip, launch_count; /* see runtime/selection.h */
    gs_bytes rules;                     /* see rules/rules.h */
} gs_settings;

/* Returns NULL if this process is not being checked: then every hook must only pass its call on. */
const gs_settings *gs_sender_settings(void);

/* Under halt_on_error, gpusan ends the program on the first error that is not suppressed, and sending one waits
 * for its decision. GS_LISTENER_TAKES waits for the file. */
void gs_send(const gs_event *event);

/* Makes this process a listener, unless it is one. Returns false outside gpusan. Not for two threads at once. */
bool gs_join_listeners(void);
/* The listener that this process's errors go to, or 0. Async-signal-safe. */
uint32_t gs_own_listener(void);
/* Whether that is an ancestor. It cannot ask for checks that were put off, so each wait must make them. */
bool gs_has_listening_ancestor(void);
/* Grows whenever any listener may have a new error. */
uint64_t gs_errors_sent(void);

/* Each of these is an atomic operation on shared memory, with no system call after the first. */
void gs_count_launch(gs_way way);
/* For a library's call that was checked by its arguments. */
void gs_count_library_call(void);
/* For --stats. `id` is not 0. Returns true for a kernel's first launch in any process. */
bool gs_count_kernel_launch(uint64_t id, gs_way way, bool is_lighter);
/* The same, besides, for a launch that was checked or proved from machine code. */
bool gs_count_machine_code_launch(uint64_t id);
/* A guarded launch counts as unchecked until its red zones have been compared. */
void gs_count_compared(uint64_t launches);
/* A checked OpenCL launch also counts as unchecked until its records have been read. It is first counted as guarded. */
void gs_count_as_checked(uint64_t launches);
/* Adds 1 when a CUDA context gets checked launches that nobody has seen finish, and -1 when it has none again.
 * Whatever is left when the run ends, as after a fatal signal, makes the report incomplete. */
void gs_count_busy_context(int change);
void gs_note_gpu_use(void);
/* Notes a launch of a kernel that --require-exact names. */
void gs_note_required_launch(void);

/* The next four are async-signal-safe, for a process between vfork and exec, and may change errno. */

/* The channel's folder, or NULL outside gpusan and once the run has ended. A process that is left out has it too. */
const char *gs_channel_folder(void);
/* Whether a program that this process starts could open a channel in the folder. */
bool gs_can_reach_channel(const char *folder);
/* Notes that a program is about to start outside gpusan. If it then fails to start, the ticket withdraws the note. A
 * ticket of 0 is none. */
typedef unsigned gs_escape_ticket;
gs_escape_ticket gs_note_escape(const char *name, gs_preload_obstacle obstacle, bool replaces_process);
void gs_withdraw_escape(gs_escape_ticket ticket);

/* A trace is of one process. Returns true to the first that asks, and only once. */
bool gs_claim_trace(void);
#endif
