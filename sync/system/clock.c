#include "sync/system/clock.h"

#include <string.h>

int64_t clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

struct timestamp clock_format(time_t when)
{
    struct timestamp stamp = {""};
    struct tm parts;
    if (gmtime_r(&when, &parts))
        strftime(stamp.text, sizeof(stamp.text), "%Y-%m-%dT%H:%M:%SZ", &parts);
    return stamp;
}

bool clock_parse(const char *text, time_t *out_when)
{
    struct tm parts = {0}, zone = {0};
    const char *rest = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) : NULL;
    if (!rest)
        return false;
    if (*rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    rest = strptime(rest, "%z", &zone);
    if (!rest || *rest)
        return false;
    *out_when = timegm(&parts) - zone.tm_gmtoff;
    return true;
}
