#include "cli/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/arena.h"
#include "cli/signal_witness.h"

/* Besides the real-time ones. Faults are gpusan's own, and SIGTTIN and SIGTTOU stop the whole job anyway. */
static const int handled_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGABRT,  SIGUSR1,  SIGUSR2, SIGPIPE,
                                      SIGALRM, SIGTERM, SIGCHLD, SIGCONT,  SIGTSTP,  SIGXCPU, SIGXFSZ,
                                      SIGURG,  SIGIO,   SIGPWR,  SIGWINCH, SIGVTALRM};

static sigset_t handled, original_mask;
static struct sigaction original_actions[NSIG];
static sigset_t missed; /* arrived before the program existed, so it did not get them */
static pid_t original_parent;
static _Atomic pid_t target;
static gs_receiver *_Atomic sleeper;
static volatile sig_atomic_t forwarded_stop;

/* A terminal signals the whole foreground group, but a hang-up only the session's leader. */
static bool program_has_it_too(int number, const siginfo_t *info, pid_t program)
{
    if (info->si_code != SI_KERNEL || getpgid(program) != getpgrp())
        return false;
    if (number == SIGHUP)
        return getsid(0) != getpid();
    return number == SIGINT || number == SIGQUIT || number == SIGTSTP || number == SIGWINCH;
}

/* Returns the process that would have got the signal without gpusan and has not got it, or 0. */
static pid_t choose_recipient(int number, const siginfo_t *info, pid_t program)
{
    if (number == SIGCONT)
        return forwarded_stop ? program : 0;
    bool was_missed = sigismember(&missed, number) == 1;
    sigdelset(&missed, number);
    if (info->si_code > 0)
        return !was_missed && program_has_it_too(number, info, program) ? 0 : program;
    if (info->si_pid == getpid())
        return 0;
    gs_signal_target sent = info->si_code == SI_USER ? gs_signal_witness_ask(number, info->si_pid) : GS_SENT_TO_GPUSAN;
    /* A server may tell its parent in this way that it is ready. */
    if (info->si_pid == program)
        return sent == GS_SENT_TO_GPUSAN && getppid() == original_parent ? original_parent : 0;
    return sent == GS_SENT_TO_GROUP && !was_missed && getpgid(program) == getpgrp() ? 0 : program;
}

/* The shell is watching gpusan, so the job counts as stopped only if gpusan stops too. */
static void stop_self(void)
{
    struct sigaction handler;
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    sigaction(SIGTSTP, &original_actions[SIGTSTP], &handler);
    (void)raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigaction(SIGTSTP, &handler, NULL);
}

static void handle(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno;
    pid_t program = target;
    pid_t recipient = program && number != SIGCHLD ? choose_recipient(number, info, program) : 0;
    if (number == SIGCHLD) {
        if (sleeper)
            gs_receiver_wake(sleeper);
    } else if (recipient) {
        if (info->si_code == SI_QUEUE)
            sigqueue(recipient, number, info->si_value);
        else
            kill(recipient, number);
        if (recipient == program && (number == SIGTSTP || number == SIGCONT))
            forwarded_stop = number == SIGTSTP;
    }
    if (number == SIGTSTP)
        stop_self();
    errno = saved_errno;
}

void gs_signals_take_over(void)
{
    sigemptyset(&handled);
    for (size_t i = 0; i < GS_COUNT_OF(handled_signals); i++)
        sigaddset(&handled, handled_signals[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&handled, number);
    sigprocmask(SIG_BLOCK, &handled, &original_mask);
    original_parent = getppid();
    gs_signal_witness_start(&handled);

    struct sigaction action = {.sa_sigaction = handle, .sa_mask = handled, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&handled, number) == 1)
            sigaction(number, &action, &original_actions[number]);
}

void gs_signals_before_fork(void)
{
    sigpending(&missed);
}

void gs_signals_restore(void)
{
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&handled, number) == 1)
            sigaction(number, &original_actions[number], NULL);
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
}

void gs_signals_forward(pid_t program, gs_receiver *receiver)
{
    target = program;
    sleeper = receiver;
    sigprocmask(SIG_UNBLOCK, &handled, NULL);
}
