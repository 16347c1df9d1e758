#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "events/channel.h"
#include "events/receiver.h"

enum { MESSAGES = 5000, KEPT_ERRNO = 1234 };

/* A sender attaches before main, so it must be a new run of this program. */
static void run_as_sender(void)
{
    static char padding[1000];
    for (size_t i = 0; i < MESSAGES; i++) {
        memset(padding, 0, sizeof padding);
        memset(padding, 'x', i % sizeof padding);
        errno = KEPT_ERRNO;
        gs_send(&(gs_event){.type = GS_EVENT_ERROR, .error = {.count = i, .kernel = padding}});
        gs_count_launch(GS_WAY_PROVED);
        if (errno != KEPT_ERRNO)
            _exit(1);
    }
    _exit(0);
}

static gs_receiver *open_receiver(void)
{
    gs_problem problem;
    gs_receiver *receiver = gs_receiver_open(&(gs_settings){0}, &problem);
    assert_non_null(receiver);
    return receiver;
}

static gs_channel *map_channel(const gs_receiver *receiver)
{
    int folder = open(gs_receiver_folder(receiver), O_RDONLY);
    int file = openat(folder, GS_CHANNEL_FILE, O_RDWR);
    gs_channel *channel = mmap(NULL, sizeof *channel, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    assert_ptr_not_equal(channel, MAP_FAILED);
    close(file);
    close(folder);
    return channel;
}

static void assert_succeeds(pid_t child)
{
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static void receive_from_a_sender(gs_receiver *receiver)
{
    pid_t sender = fork();
    if (sender == 0) {
        setenv(GS_CHANNEL_VARIABLE, gs_receiver_folder(receiver), 1);
        execl("/proc/self/exe", "sender", "send", (char *)NULL);
        _exit(1);
    }
    for (size_t received = 0; received < MESSAGES;) {
        const gs_event *event = gs_receiver_next(receiver);
        if (!event) {
            gs_receiver_wait(receiver, 1000);
            continue;
        }
        assert_int_equal(event->error.count, received);
        assert_int_equal(strlen(event->error.kernel), received++ % 1000);
    }
    assert_succeeds(sender);
}

static void events_keep_their_order_around_the_ring(void **state)
{
    (void)state;
    gs_receiver *receiver = open_receiver();
    receive_from_a_sender(receiver);
    gs_tally tally = gs_receiver_tally(receiver);
    assert_int_equal(tally.launches[GS_WAY_PROVED], MESSAGES);
    assert_int_equal(tally.lost_events, 0);
    assert_true(tally.saw_gpu);
    gs_receiver_close(receiver);
}

static void a_sender_that_dies_while_writing_blocks_nobody(void **state)
{
    (void)state;
    gs_receiver *receiver = open_receiver();
    gs_channel *channel = map_channel(receiver);
    pid_t victim = fork();
    if (victim == 0) {
        channel->events_begun++;
        _exit(pthread_mutex_lock(&channel->writer));
    }
    assert_succeeds(victim);
    receive_from_a_sender(receiver);
    assert_int_equal(gs_receiver_tally(receiver).lost_events, 1);
    gs_receiver_close(receiver);
}

static void a_damaged_ring_counts_as_a_loss(void **state)
{
    (void)state;
    const struct {
        uint32_t length;
        uint64_t written_bytes;
    } damages[] = {{0, 100}, {96, 100}, {97, 100}, {UINT32_MAX, 100}, {8, UINT64_MAX}, {1, 2}};
    for (size_t i = 0; i < sizeof damages / sizeof damages[0]; i++) {
        gs_receiver *receiver = open_receiver();
        gs_channel *channel = map_channel(receiver);
        memcpy(channel->ring, &damages[i].length, sizeof damages[i].length);
        channel->written_bytes = damages[i].written_bytes;
        assert_null(gs_receiver_next(receiver));
        assert_int_equal(gs_receiver_tally(receiver).lost_events, 1);
        gs_receiver_close(receiver);
    }
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "send") == 0)
        run_as_sender();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_keep_their_order_around_the_ring),
        cmocka_unit_test(a_sender_that_dies_while_writing_blocks_nobody),
        cmocka_unit_test(a_damaged_ring_counts_as_a_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
