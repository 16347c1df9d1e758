/* faults.h: carries what twins write in each context's mailbox (see abi.h) to the report. Thread-safe. */
#ifndef GS_CUDA_FAULTS_FAULTS_H
#define GS_CUDA_FAULTS_FAULTS_H
#include "cuda/context/context.h"
#include "plan/plan.h"

/* Prepares the current context for a twin's reports, and fills in the header's sink, mailbox, mailbox_head, hits and
 * twin_id. The name, the plan and the flag are borrowed until gs_faults_withdraw. */
bool gs_faults_enrol(gs_context *context, const char *kernel, const gs_plan *plan, const gs_bounds *variables,
                     atomic_bool *has_failed, gs_launch_header *header);
/* Whether no check of the twin with that flag has ever failed, as far as the mailbox has been read. Samples and
 * suppressed errors count as failures. Only the first failure at a site is sure to be heard of. */
bool gs_faults_are_absent(const atomic_bool *has_failed);
/* Reports the twin's last faults, and forgets it. `context` is NULL if it is gone. */
void gs_faults_withdraw(gs_context *context, const gs_launch_header *header);

/* Reports the first fault at each site. Makes no driver call, and costs one read per context if there is no fault. */
void gs_faults_drain(void);
/* For the watcher alone, at intervals: reports a trap or failed assertion that no call has run into. */
void gs_faults_watch_aborts(void);
/* Also reports how many more threads failed at those sites, and lets the sites report again. */
void gs_faults_settle(void);
/* Also lets a graph that is replayed send its samples again. */
void gs_faults_renew(void);
/* Follows any call that waits for the GPU or asks about its progress. Returns `result`. */
CUresult gs_faults_after_wait(const char *call, CUresult result);

/* Gives the last kernels a few seconds to finish, before `call` ends them. */
void gs_faults_before_end(gs_context *context, const char *call);

/* For when the context is gone, and its twins are withdrawn. */
void gs_faults_drop_context(gs_context *context);
#endif
