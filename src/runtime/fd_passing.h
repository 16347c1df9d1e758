/* fd_passing.h: hands file descriptors to other processes on this machine that hold a ticket. Thread-safe. */
#ifndef GS_RUNTIME_FD_PASSING_H
#define GS_RUNTIME_FD_PASSING_H
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t lender;    /* identifies the providing process, and names its sockets */
    uint64_t secret[2]; /* needed because anyone can find the sockets' names */
    uint64_t subject[2];
    char folder[8]; /* the suffix of the run's folder in shared memory, or empty */
} gs_ticket;

typedef struct {
    int file;
    uint64_t details[3];
} gs_passed_fd;

/* Called on a background thread. The file that it provides is closed once it is sent. */
typedef bool gs_fd_provider(const uint64_t subject[2], gs_passed_fd *loan);

/* Fills in all but the ticket's subject. A process has one provider, which the first call starts. Through the
 * channel's folder, which may be NULL, it also serves this user's processes in other network namespaces. */
bool gs_fd_offer(gs_fd_provider *lender, const char *channel_folder, gs_ticket *ticket);
bool gs_fd_is_own(const gs_ticket *ticket);
/* Gives up after some seconds. The caller closes the file. */
bool gs_fd_fetch(const gs_ticket *ticket, gs_passed_fd *loan);
#endif
