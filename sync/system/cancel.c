#include "sync/system/cancel.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct cancel {
    atomic_bool raised;
    int fd;
};

struct cancel *cancel_new(void)
{
    struct cancel *cancel = xcalloc(1, sizeof(*cancel));
    cancel->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (cancel->fd < 0) {
        perror("manifest-sync: eventfd");
        abort();
    }
    return cancel;
}

void cancel_free(struct cancel *cancel)
{
    if (cancel)
        close(cancel->fd);
    free(cancel);
}

void cancel_raise(struct cancel *cancel)
{
    int interrupted_errno = errno;
    atomic_store(&cancel->raised, true);
    eventfd_write(cancel->fd, 1);
    errno = interrupted_errno;
}

bool cancel_raised(const struct cancel *cancel)
{
    return cancel && atomic_load(&cancel->raised);
}

bool cancel_check(const struct cancel *cancel, struct error *err)
{
    if (cancel_raised(cancel))
        return error_set(err, ERROR_CANCELLED, "interrupted");
    return true;
}

int cancel_fd(const struct cancel *cancel)
{
    return cancel ? cancel->fd : -1;
}
