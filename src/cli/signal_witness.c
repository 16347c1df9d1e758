#include "cli/signal_witness.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/stopwatch.h"

/* A scheduler signals a job's processes one by one, so the witness may get the signal a little later. A signal that
 * gpusan has not asked about within a second was not sent to it. */
enum { LATENESS_MS = 10, MEMORY_MS = 1000, ANSWER_LIMIT_MS = 1000, REMEMBERED_SIGNALS = 64 };

typedef struct {
    int number;
    pid_t sender;
    long long time_ms;
} sighting;

typedef struct {
    int signals;
    sighting seen[REMEMBERED_SIGNALS];
    size_t count;
} signal_witness;

static volatile sig_atomic_t line = -1;
static pid_t witness_id;

static void read_signals(signal_witness *self)
{
    struct signalfd_siginfo info;
    while (read(self->signals, &info, sizeof info) == sizeof info)
        self->seen[self->count++ % REMEMBERED_SIGNALS] =
            (sighting){(int)info.ssi_signo, (pid_t)info.ssi_pid, gs_now_ms()};
}

static bool take_sighting(signal_witness *self, const sighting *wanted)
{
    read_signals(self);
    for (sighting *seen = self->seen; seen < self->seen + REMEMBERED_SIGNALS; seen++) {
        if (seen->number == wanted->number && seen->sender == wanted->sender &&
            wanted->time_ms - seen->time_ms < MEMORY_MS) {
            *seen = (sighting){0};
            return true;
        }
    }
    return false;
}

/* The witness changes its name, or else `pkill -f gpusan` would look like a signal to the group. */
static void change_name(void)
{
    static const char name[] = "signal-witness";
    gs_text command_line = {0};
    if (gs_read_file("/proc/self/cmdline", &command_line) && command_line.length) {
        memset(program_invocation_name, 0, command_line.length);
        (void)snprintf(program_invocation_name, command_line.length, "%s", name);
    }
    prctl(PR_SET_NAME, name);
}

/* Ends when gpusan does. It keeps no file open, so that no reader of a pipe waits for it. */
static _Noreturn void serve(int questions, const sigset_t *signals)
{
    dup2(questions, STDIN_FILENO);
    syscall(SYS_close_range, STDIN_FILENO + 1, UINT_MAX, 0);
    change_name();
    signal_witness self = {.signals = signalfd(-1, signals, SFD_NONBLOCK)};
    struct pollfd sources[] = {{self.signals, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
    while (self.signals >= 0 && poll(sources, 2, -1) >= 0) {
        sighting wanted;
        read_signals(&self);
        if (!sources[1].revents)
            continue;
        if (read(STDIN_FILENO, &wanted, sizeof wanted) != sizeof wanted)
            break;
        bool has_seen =
            take_sighting(&self, &wanted) || (poll(sources, 1, LATENESS_MS) > 0 && take_sighting(&self, &wanted));
        send(STDIN_FILENO, &has_seen, sizeof has_seen, MSG_NOSIGNAL);
    }
    _exit(0);
}

void gs_signal_witness_start(const sigset_t *signals)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    /* A child that sends no SIGCHLD is not seen by the waits for the program's processes. */
    witness_id = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
    if (witness_id == 0) {
        close(ends[0]);
        serve(ends[1], signals);
    }
    close(ends[1]);
    line = ends[0];
}

void gs_signal_witness_stop(void)
{
    int ended = line;
    line = -1;
    if (ended >= 0)
        close(ended);
    if (witness_id > 0 && kill(witness_id, SIGKILL) == 0)
        waitpid(witness_id, NULL, (int)__WCLONE);
}

gs_signal_target gs_signal_witness_ask(int number, pid_t sender)
{
    sighting wanted = {number, sender, gs_now_ms()};
    bool has_seen = false;
    /* Discards an answer that came too late for an earlier question. */
    recv(line, &has_seen, sizeof has_seen, MSG_DONTWAIT);
    if (send(line, &wanted, sizeof wanted, MSG_NOSIGNAL | MSG_DONTWAIT) != sizeof wanted ||
        poll(&(struct pollfd){line, POLLIN, 0}, 1, ANSWER_LIMIT_MS) != 1 ||
        recv(line, &has_seen, sizeof has_seen, MSG_DONTWAIT) != sizeof has_seen)
        return GS_SENT_UNKNOWN;
    return has_seen ? GS_SENT_TO_GROUP : GS_SENT_TO_GPUSAN;
}
