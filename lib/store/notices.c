#include "store/notices.h"

#include <sys/inotify.h>
#include <unistd.h>

int notices_subscribe(struct notices *notices, const char *folder) {
    if (!notices->is_open)
        notices->queue = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    notices->is_open = notices->queue >= 0;
    return inotify_add_watch(notices->queue, folder, IN_CREATE | IN_MOVED_TO | IN_ONLYDIR);
}

bool notices_next(struct notices *notices, int *folder, const char **name) {
    if (notices->at == notices->filled) {
        const ssize_t size =
            notices->is_open ? read(notices->queue, notices->buffer, sizeof notices->buffer) : 0;
        if (size <= 0)
            return false;
        notices->at = 0;
        notices->filled = (size_t)size;
    }
    const struct inotify_event *event = (const void *)(notices->buffer + notices->at);
    notices->at += sizeof *event + event->len;
    *folder = event->wd;
    *name = event->len ? event->name : "";
    return true;
}

void notices_release(struct notices *notices) {
    if (notices->is_open)
        close(notices->queue);
}
