#include "runtime/background.h"

#include <pthread.h>
#include <signal.h>

bool gs_start_background_thread(void *(*run)(void *unused))
{
    sigset_t all;
    sigset_t previous;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool has_started = pthread_create(&thread, NULL, run, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (has_started) {
        pthread_setname_np(thread, "gpusan");
        pthread_detach(thread);
    }
    return has_started;
}
