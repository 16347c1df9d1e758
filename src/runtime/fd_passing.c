#include "runtime/fd_passing.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "events/leftovers.h"
#include "runtime/background.h"
#include "runtime/lock.h"

#define FOLDER_START GS_SHARED_MEMORY_FOLDER "/" GS_CHANNEL_FOLDER_PREFIX

enum { REQUEST_LIMIT_SECONDS = 2, ANSWER_LIMIT_SECONDS = 30, RETRY_US = 10000 };

/* A socket in the run's folder crosses network namespaces, and is removed with that folder. Only this user can enter
 * there, so other users need the abstract name. */
typedef enum { IN_FOLDER, ABSTRACT, SOCKET_KINDS } socket_kind;

static gs_mutex lock = GS_MUTEX(GS_RANK_FD_PASSING);
static gs_ticket own;
static gs_fd_provider *own_lender;
static bool is_serving;
static struct pollfd listeners[SOCKET_KINDS];

static socklen_t name_socket(const gs_ticket *ticket, socket_kind kind, struct sockaddr_un *name)
{
    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = kind == ABSTRACT
                     ? snprintf(name->sun_path + 1, sizeof name->sun_path - 1, "gpusan-%016" PRIx64, ticket->lender)
                     : snprintf(name->sun_path, sizeof name->sun_path, FOLDER_START "%.*s/lender-%016" PRIx64,
                                (int)sizeof ticket->folder, ticket->folder, ticket->lender);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static void limit_waits(int connection, time_t seconds)
{
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = seconds}, sizeof(struct timeval));
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = seconds}, sizeof(struct timeval));
}

static bool carry(int connection, gs_passed_fd *loan, bool is_sending)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control = {{.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    struct msghdr message = {.msg_iov = &(struct iovec){loan->details, sizeof loan->details},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    memcpy(CMSG_DATA(&control.header), &loan->file, sizeof(int));
    ssize_t bytes = TEMP_FAILURE_RETRY(is_sending ? sendmsg(connection, &message, MSG_NOSIGNAL)
                                                  : recvmsg(connection, &message, MSG_CMSG_CLOEXEC));
    memcpy(&loan->file, CMSG_DATA(&control.header), sizeof(int));
    return bytes == sizeof loan->details && message.msg_controllen >= CMSG_LEN(sizeof(int));
}

static void answer(int connection)
{
    gs_ticket ticket;
    gs_passed_fd loan;
    limit_waits(connection, REQUEST_LIMIT_SECONDS);
    if (recv(connection, &ticket, sizeof ticket, MSG_WAITALL) == sizeof ticket &&
        ((ticket.secret[0] ^ own.secret[0]) | (ticket.secret[1] ^ own.secret[1])) == 0 &&
        own_lender(ticket.subject, &loan)) {
        carry(connection, &loan, true);
        close(loan.file);
    }
}

static void serve_one(struct pollfd *listener)
{
    int connection = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);
    if (connection >= 0) {
        answer(connection);
        close(connection);
    } else if (errno == EBADF || errno == ENOTSOCK || errno == EINVAL) {
        listener->fd = -1; /* the program has closed it */
    } else {
        usleep(RETRY_US);
    }
}

static bool is_listening(void)
{
    return listeners[IN_FOLDER].fd >= 0 || listeners[ABSTRACT].fd >= 0;
}

static void *serve(void *unused)
{
    while (is_listening()) {
        if (poll(listeners, SOCKET_KINDS, -1) < 0)
            usleep(RETRY_US);
        for (socket_kind kind = 0; kind < SOCKET_KINDS; kind++)
            if (listeners[kind].revents)
                serve_one(&listeners[kind]);
    }
    return unused;
}

static bool has_socket(const gs_ticket *ticket, socket_kind kind)
{
    return kind == ABSTRACT || (ticket->folder[0] && !memchr(ticket->folder, '/', sizeof ticket->folder));
}

static int open_listener(socket_kind kind)
{
    struct sockaddr_un name;
    socklen_t name_bytes = name_socket(&own, kind, &name);
    int listener = has_socket(&own, kind) ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    if (listener < 0 || (bind(listener, (struct sockaddr *)&name, name_bytes) == 0 && listen(listener, SOMAXCONN) == 0))
        return listener;
    close(listener);
    return -1;
}

static bool start(gs_fd_provider *lender, const char *channel_folder)
{
    own_lender = lender;
    if (getrandom(&own, sizeof own, 0) != sizeof own)
        return false;
    memset(own.folder, 0, sizeof own.folder);
    if (channel_folder && strncmp(channel_folder, FOLDER_START, strlen(FOLDER_START)) == 0)
        (void)snprintf(own.folder, sizeof own.folder, "%s", channel_folder + strlen(FOLDER_START));
    for (socket_kind kind = 0; kind < SOCKET_KINDS; kind++)
        listeners[kind] = (struct pollfd){open_listener(kind), .events = POLLIN};
    if (is_listening() && gs_start_background_thread(serve))
        return true;
    for (socket_kind kind = 0; kind < SOCKET_KINDS; kind++)
        if (listeners[kind].fd >= 0)
            close(listeners[kind].fd);
    return false;
}

bool gs_fd_offer(gs_fd_provider *lender, const char *channel_folder, gs_ticket *ticket)
{
    gs_mutex_lock(&lock);
    bool is_offered = is_serving = is_serving || start(lender, channel_folder);
    *ticket = own;
    gs_mutex_unlock(&lock);
    return is_offered;
}

bool gs_fd_is_own(const gs_ticket *ticket)
{
    gs_mutex_lock(&lock);
    bool is_own = is_serving && ticket->lender == own.lender;
    gs_mutex_unlock(&lock);
    return is_own;
}

static int connect_to(const gs_ticket *ticket)
{
    for (socket_kind kind = 0; kind < SOCKET_KINDS; kind++) {
        int connection = has_socket(ticket, kind) ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
        if (connection < 0)
            continue;
        struct sockaddr_un name;
        socklen_t name_bytes = name_socket(ticket, kind, &name);
        limit_waits(connection, ANSWER_LIMIT_SECONDS);
        if (TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&name, name_bytes)) == 0)
            return connection;
        close(connection);
    }
    return -1;
}

bool gs_fd_fetch(const gs_ticket *ticket, gs_passed_fd *loan)
{
    int connection = connect_to(ticket);
    if (connection < 0)
        return false;
    *loan = (gs_passed_fd){.file = -1};
    bool is_lent = TEMP_FAILURE_RETRY(send(connection, ticket, sizeof *ticket, MSG_NOSIGNAL)) == sizeof *ticket &&
                   carry(connection, loan, false);
    close(connection);
    return is_lent;
}
