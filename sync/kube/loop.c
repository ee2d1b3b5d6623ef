#include "sync/kube/loop.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "sync/system/clock.h"

struct loop_socket {
    int fd;
    const struct loop_reader *reader;
    struct loop_socket *next;
};

static bool control(const struct loop *loop, int operation, int fd, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.fd = fd};
    return epoll_ctl(loop->epoll_fd, operation, fd, &event) == 0;
}

bool loop_open(struct loop *loop, const struct cancel *cancel, struct error *err)
{
    *loop = (struct loop){.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
                          .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    TAILQ_INIT(&loop->alarms);
    if (loop->epoll_fd < 0 || loop->wake_fd < 0 ||
        !control(loop, EPOLL_CTL_ADD, loop->wake_fd, EPOLLIN) ||
        (cancel && !control(loop, EPOLL_CTL_ADD, cancel_fd(cancel), EPOLLIN)))
        return error_set(err, ERROR_SYSTEM, "cannot wait for the API server: %s", strerror(errno));
    return true;
}

void loop_close(struct loop *loop)
{
    while (loop->sockets) {
        struct loop_socket *socket = loop->sockets;
        loop->sockets = socket->next;
        free(socket);
    }
    if (loop->epoll_fd >= 0)
        close(loop->epoll_fd);
    if (loop->wake_fd >= 0)
        close(loop->wake_fd);
}

void loop_wake(struct loop *loop)
{
    eventfd_write(loop->wake_fd, 1);
}

static struct loop_socket **find_socket(struct loop *loop, int fd)
{
    struct loop_socket **slot = &loop->sockets;
    while (*slot && (*slot)->fd != fd)
        slot = &(*slot)->next;
    return slot;
}

void loop_follow(struct loop *loop, int fd, uint32_t events, const struct loop_reader *reader)
{
    struct loop_socket *socket = *find_socket(loop, fd);
    /* A descriptor that was closed and opened again has left epoll by itself. */
    if (!socket || !control(loop, EPOLL_CTL_MOD, fd, events))
        control(loop, EPOLL_CTL_ADD, fd, events);
    if (!socket) {
        /* In front, so that busy requests are found before quiet watches. */
        socket = xmalloc(sizeof(*socket));
        *socket = (struct loop_socket){.fd = fd, .next = loop->sockets};
        loop->sockets = socket;
    }
    socket->reader = reader;
}

void loop_forget(struct loop *loop, int fd)
{
    struct loop_socket **slot = find_socket(loop, fd);
    struct loop_socket *socket = *slot;
    if (!socket)
        return;
    control(loop, EPOLL_CTL_DEL, fd, 0);
    *slot = socket->next;
    free(socket);
}

void alarm_stop(struct loop *loop, struct alarm *alarm)
{
    if (alarm->is_set)
        TAILQ_REMOVE(&loop->alarms, alarm, link);
    alarm->is_set = false;
}

void alarm_set(struct loop *loop, struct alarm *alarm, int64_t at)
{
    alarm_stop(loop, alarm);
    alarm->at = at;
    alarm->is_set = true;

    struct alarm *earlier = TAILQ_LAST(&loop->alarms, alarms);
    while (earlier && earlier->at > at)
        earlier = TAILQ_PREV(earlier, alarms, link);
    if (earlier)
        TAILQ_INSERT_AFTER(&loop->alarms, earlier, alarm, link);
    else
        TAILQ_INSERT_HEAD(&loop->alarms, alarm, link);
}

static int wait_ms(const struct loop *loop, int64_t deadline)
{
    const struct alarm *first = TAILQ_FIRST(&loop->alarms);
    int64_t left = (first && first->at < deadline ? first->at : deadline) - clock_ms();
    if (left < 0)
        return 0;
    return left < INT_MAX ? (int)left : INT_MAX;
}

void loop_turn(struct loop *loop, int64_t deadline)
{
    struct epoll_event events[64];
    int count = epoll_wait(loop->epoll_fd, events, ARRAY_LEN(events), wait_ms(loop, deadline));
    int64_t now = clock_ms();

    for (int i = 0; i < count; i++) {
        int fd = events[i].data.fd;
        const struct loop_socket *socket = *find_socket(loop, fd);
        eventfd_t wakes = 0;
        if (socket)
            socket->reader->ready(socket->reader->context, fd, events[i].events);
        else if (fd == loop->wake_fd && eventfd_read(fd, &wakes) == 0)
            loop->woken = true;
    }
    while (!TAILQ_EMPTY(&loop->alarms) && TAILQ_FIRST(&loop->alarms)->at <= now) {
        struct alarm *alarm = TAILQ_FIRST(&loop->alarms);
        alarm_stop(loop, alarm);
        alarm->ring(alarm->context);
    }
}
