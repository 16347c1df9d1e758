/* signal_witness.h: tells a signal to the whole process group from one that was sent to gpusan alone.
 * The kernel does not say which it was. So an idle child in the same group sees whether it gets the signal too. */
#ifndef GS_CLI_SIGNAL_WITNESS_H
#define GS_CLI_SIGNAL_WITNESS_H
#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

/* The signals must be blocked. */
void gs_signal_witness_start(const sigset_t *signals);
void gs_signal_witness_stop(void);

typedef enum { GS_SENT_UNKNOWN, GS_SENT_TO_GPUSAN, GS_SENT_TO_GROUP } gs_signal_target;

/* Async-signal-safe. Takes a few milliseconds to say that a signal was for gpusan alone. */
gs_signal_target gs_signal_witness_ask(int number, pid_t sender);
#endif
