/* Time. Deadlines use the monotonic clock, so that a jump of the date cannot disturb them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

struct timestamp {
    char text[32];
};

/* Milliseconds since some fixed moment. */
int64_t clock_ms(void);
/* RFC 3339 in UTC, such as 2031-04-09T07:08:09Z. */
struct timestamp clock_format(time_t when);
/* Reads RFC 3339, with any offset and fraction. Accepts NULL, which is no time. */
bool clock_parse(const char *text, time_t *out_when);
