/* Preloaded into the agent: shifts the date by as many seconds as the link CLOCK_JUMP says. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static time_t jump(void)
{
    char seconds[32] = "";
    const char *link = getenv("CLOCK_JUMP");
    if (!link || readlink(link, seconds, sizeof(seconds) - 1) < 0)
        return 0;
    return strtol(seconds, NULL, 10);
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    if (clock_id == CLOCK_REALTIME || clock_id == CLOCK_REALTIME_COARSE)
        tp->tv_sec += jump();
    return result;
}

int gettimeofday(struct timeval *restrict tv, void *restrict tz)
{
    (void)tz;
    struct timespec now;
    int result = clock_gettime(CLOCK_REALTIME, &now);
    TIMESPEC_TO_TIMEVAL(tv, &now);
    return result;
}

time_t time(time_t *timer)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (timer)
        *timer = now.tv_sec;
    return now.tv_sec;
}
