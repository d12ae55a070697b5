#include "record/child.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

static int spawn(pid_t *child, char *const *arguments, const sigset_t *mask) {
    posix_spawnattr_t attributes;
    int failure = posix_spawnattr_init(&attributes);
    if (failure)
        return failure;
    posix_spawnattr_setsigmask(&attributes, mask);
    sigset_t ignored_here;
    sigemptyset(&ignored_here);
    sigaddset(&ignored_here, SIGXFSZ);
    posix_spawnattr_setsigdefault(&attributes, &ignored_here);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    failure = posix_spawnp(child, arguments[0], NULL, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

/* A terminal signals the whole group, but hangs up on the leader of its session alone. */
static bool has_reached_child(const siginfo_t *signal, pid_t child) {
    if (signal->si_code != SI_KERNEL)
        return signal->si_pid == child;
    return signal->si_signo != SIGALRM && (signal->si_signo != SIGHUP || getsid(0) != getpid());
}

bool child_run(char *const *arguments, int *status, struct error *error) {
    sigset_t awaited, before;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        sigaddset(&awaited, passed_on[i]);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the status would be lost */
    sigprocmask(SIG_BLOCK, &awaited, &before);
    pid_t child;
    const int failure = spawn(&child, arguments, &before);
    if (failure)
        return FAIL(error, FAULT_FATAL, "%s: %s", arguments[0],
                    failure == ENOENT ? "command not found" : strerror(failure));
    for (pid_t ended; (ended = waitpid(child, status, WNOHANG)) != child;) {
        siginfo_t signal;
        if (ended < 0)
            return FAIL(error, FAULT_FATAL, "%s: %s", arguments[0], strerror(errno));
        if (sigwaitinfo(&awaited, &signal) > 0 && signal.si_signo != SIGCHLD &&
            !has_reached_child(&signal, child))
            kill(child, signal.si_signo);
    }
    return true;
}
