#include "cli/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/arena.h"

/* Besides the real-time ones. Faults are gpusan's own, and SIGTTIN and SIGTTOU stop the whole job anyway. */
static const int handled_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGABRT,  SIGUSR1,  SIGUSR2, SIGPIPE,
                                      SIGALRM, SIGTERM, SIGCHLD, SIGCONT,  SIGTSTP,  SIGXCPU, SIGXFSZ,
                                      SIGURG,  SIGIO,   SIGPWR,  SIGWINCH, SIGVTALRM};

static sigset_t handled, original_mask;
static struct sigaction original_actions[NSIG];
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

static bool should_forward(int number, const siginfo_t *info, pid_t program)
{
    if (number == SIGCONT)
        return forwarded_stop;
    bool from_process = info->si_code <= 0;
    if (from_process && (info->si_pid == getpid() || info->si_pid == program))
        return false;
    return !program_has_it_too(number, info, program);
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
    if (number == SIGCHLD) {
        if (sleeper)
            gs_receiver_wake(sleeper);
    } else if (program && should_forward(number, info, program)) {
        if (info->si_code == SI_QUEUE)
            sigqueue(program, number, info->si_value);
        else
            kill(program, number);
        if (number == SIGTSTP || number == SIGCONT)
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

    struct sigaction action = {.sa_sigaction = handle, .sa_mask = handled, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&handled, number) == 1)
            sigaction(number, &action, &original_actions[number]);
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
