#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "events/receiver.h"
#include "runtime/fd_passing.h"

enum { KNOWN_SUBJECT = 7, NO_NAMESPACES = 77 };

static gs_receiver *receiver;

/* Lends a pipe that holds one byte. */
static bool lend(const uint64_t subject[2], gs_passed_fd *loan)
{
    int ends[2];
    if (subject[0] != KNOWN_SUBJECT || pipe(ends) != 0)
        return false;
    *loan = (gs_passed_fd){ends[0], {subject[1], 2, 3}};
    return write(ends[1], "x", 1) == 1 && close(ends[1]) == 0;
}

static gs_ticket ticket_for(uint64_t subject)
{
    gs_ticket ticket;
    assert_true(gs_fd_offer(lend, gs_receiver_folder(receiver), &ticket));
    ticket.subject[0] = subject;
    ticket.subject[1] = 42;
    return ticket;
}

static void a_ticket_fetches_its_file(void **state)
{
    (void)state;
    gs_ticket ticket = ticket_for(KNOWN_SUBJECT);
    gs_passed_fd loan = {0};
    char byte;
    assert_true(gs_fd_is_own(&ticket) && gs_fd_fetch(&ticket, &loan));
    assert_int_equal(loan.details[0], 42);
    assert_true(read(loan.file, &byte, 1) == 1 && byte == 'x');
    close(loan.file);
}

static void a_wrong_secret_or_subject_fetches_nothing(void **state)
{
    (void)state;
    gs_ticket ticket = ticket_for(KNOWN_SUBJECT + 1);
    gs_passed_fd loan;
    assert_false(gs_fd_fetch(&ticket, &loan));
    ticket = ticket_for(KNOWN_SUBJECT);
    ticket.secret[1] ^= 1;
    assert_false(gs_fd_fetch(&ticket, &loan));
}

static void a_ticket_works_in_another_network_namespace(void **state)
{
    (void)state;
    gs_ticket ticket = ticket_for(KNOWN_SUBJECT);
    gs_passed_fd loan;
    pid_t child = fork();
    if (child == 0) {
        if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0)
            _exit(NO_NAMESPACES);
        bool is_lent = gs_fd_fetch(&ticket, &loan) && loan.details[0] == 42;
        ticket.secret[0] ^= 1;
        _exit(!is_lent || gs_fd_fetch(&ticket, &loan));
    }
    int status;
    assert_true(waitpid(child, &status, 0) == child && WIFEXITED(status));
    if (WEXITSTATUS(status) == NO_NAMESPACES)
        skip();
    assert_int_equal(WEXITSTATUS(status), 0);
}

static void the_socket_is_private_and_goes_with_the_run(void **state)
{
    (void)state;
    gs_ticket ticket = ticket_for(KNOWN_SUBJECT);
    char folder[256];
    struct stat status;
    (void)snprintf(folder, sizeof folder, "%s", gs_receiver_folder(receiver));
    assert_true(ticket.folder[0] && stat(folder, &status) == 0 && (status.st_mode & 077) == 0);
    gs_receiver_close(receiver);
    assert_int_not_equal(stat(folder, &status), 0);
    gs_passed_fd loan;
    assert_true(gs_fd_fetch(&ticket, &loan));
    close(loan.file);
}

int main(void)
{
    gs_problem problem;
    receiver = gs_receiver_open(&(gs_settings){0}, &problem);
    if (!receiver)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ticket_fetches_its_file),
        cmocka_unit_test(a_wrong_secret_or_subject_fetches_nothing),
        cmocka_unit_test(a_ticket_works_in_another_network_namespace),
        cmocka_unit_test(the_socket_is_private_and_goes_with_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
