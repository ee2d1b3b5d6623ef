/* Bare libcurl towards a cluster that tests/scripts/cluster started, for the benchmark's programs.
 * Whatever goes wrong ends the program. */
#pragma once

#include <curl/curl.h>

#include "manifests/support/buf.h"

_Noreturn void die(const char *format, ...) PRINTF_LIKE(1, 2);

/* Reads BENCH_URL, BENCH_CA and BENCH_TOKEN. Bodies are sent as `content_type`. */
void client_init(const char *content_type);
/* Prepares a handle, which keeps its connection, for a GET or (with a body) a PATCH.
 * It borrows the body, and empties `reply` to collect the answer. */
void client_prepare(CURL *curl, const char *path, const char *body, struct buf *reply);
long client_status(CURL *curl);
