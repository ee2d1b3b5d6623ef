/* One HTTP exchange, and the pool of connections that carries it. Private to sync/kube.
 * An owner hears from its transfer through an alarm, never from inside libcurl, so it is free to
 * start and end transfers at any time. */
#pragma once

#include <curl/curl.h>

#include "manifests/support/buf.h"
#include "manifests/support/str.h"
#include "sync/kube/loop.h"

/* Set `loop` and `size`; the rest starts as zero. It must not move. */
struct pool {
    struct loop *loop;
    long size; /* idle connections to keep */
    CURLM *multi;
    struct alarm timer;
    struct loop_reader reader;
};

struct transfer {
    struct pool *pool;
    CURL *easy;
    struct curl_slist *headers;
    struct alarm news; /* rings at the end; for a stream also after headers and data */
    bool is_stream;
    size_t limit; /* for `body` */
    int64_t started_at;

    long status; /* 0 until the reply's headers are complete */
    struct buf body;
    struct strings warnings;
    bool finished, too_large;
    CURLcode result;
    char detail[CURL_ERROR_SIZE];
};

/* Closes the connections. No transfer may be running. The pool can be used again. */
void pool_close(struct pool *pool);

/* The caller sets the request's options on `easy`, and `news`, before it starts the transfer. */
struct transfer *transfer_new(struct pool *pool, size_t limit);
/* `line` may be NULL. */
void transfer_add_header(struct transfer *transfer, const char *line);
/* Sends as much as can be sent at once. */
void transfer_start(struct transfer *transfer);
/* Frees what only sending needed. For a stream whose reply has begun. */
void transfer_settle(struct transfer *transfer);
/* Ends it, finished or not. Accepts NULL. */
void transfer_free(struct transfer *transfer);
