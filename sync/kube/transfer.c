#include "sync/kube/transfer.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "sync/system/clock.h"

enum {
    MOST_WARNINGS = 32,
    STREAM_BUFFER = 2048,
    SMALLEST_UPLOAD_BUFFER = 16 << 10,
    /* Below the 90 s after which an API server closes an idle connection. */
    IDLE_CONNECTION_SECONDS = 60,
};

static void tell_owner(struct transfer *transfer)
{
    if (!transfer->news.is_set)
        alarm_set(transfer->pool->loop, &transfer->news, 0);
}

void transfer_take_status(struct transfer *transfer, long status)
{
    transfer->status = status;
    if (transfer->is_stream)
        tell_owner(transfer);
}

bool transfer_take_body(struct transfer *transfer, const char *bytes, size_t len)
{
    transfer->too_large = transfer->body.len + len > transfer->limit;
    if (transfer->too_large)
        return false;
    buf_add(&transfer->body, bytes, len);
    if (transfer->is_stream)
        tell_owner(transfer);
    return true;
}

void transfer_finish(struct transfer *transfer, CURLcode result)
{
    transfer->finished = true;
    transfer->result = result;
    tell_owner(transfer);
}

void transfer_fail_like(struct transfer *transfer, const struct transfer *failed)
{
    transfer->os_error = failed->os_error;
    transfer->tunnel_status = failed->tunnel_status;
    memcpy(transfer->detail, failed->detail, sizeof(transfer->detail));
    transfer_finish(transfer, failed->result);
}

static void drive(struct pool *pool, curl_socket_t fd, int events)
{
    int count = 0;
    curl_multi_socket_action(pool->multi, fd, events, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(pool->multi, &count));) {
        char *owner = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        struct transfer *transfer = (struct transfer *)owner;
        curl_easy_getinfo(transfer->easy, CURLINFO_OS_ERRNO, &transfer->os_error);
        curl_easy_getinfo(transfer->easy, CURLINFO_HTTP_CONNECTCODE, &transfer->tunnel_status);
        curl_easy_getinfo(transfer->easy, CURLINFO_RETRY_AFTER, &transfer->retry_after_seconds);
        transfer_finish(transfer, message->data.result);
    }
}

static void socket_ready(void *context, int fd, uint32_t events)
{
    /* An error or a hang-up shows, with its cause, in the read that follows. */
    drive(context, fd,
          (events & ~(uint32_t)EPOLLOUT ? CURL_CSELECT_IN : 0) |
              (events & EPOLLOUT ? CURL_CSELECT_OUT : 0));
}

static void timer_rang(void *context)
{
    drive(context, CURL_SOCKET_TIMEOUT, 0);
}

static int follow_socket(CURL *easy, curl_socket_t fd, int what, void *context, void *unused)
{
    (void)easy;
    (void)unused;
    struct pool *pool = context;
    if (what == CURL_POLL_REMOVE)
        loop_forget(pool->loop, fd);
    else
        loop_follow(pool->loop, fd,
                    (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0),
                    &pool->reader);
    return 0;
}

static int set_timer(CURLM *multi, long ms, void *context)
{
    (void)multi;
    struct pool *pool = context;
    /* Rounded up: libcurl does not ask again for a timer that rang too early. */
    if (ms < 0)
        alarm_stop(pool->loop, &pool->timer);
    else
        alarm_set(pool->loop, &pool->timer, clock_ms() + (ms ? ms + 2 : 0));
    return 0;
}

static void pool_open(struct pool *pool)
{
    pool->timer = (struct alarm){.ring = timer_rang, .context = pool};
    pool->reader = (struct loop_reader){.ready = socket_ready, .context = pool};
    pool->multi = curl_multi_init();
    if (!pool->multi)
        abort();
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, follow_socket);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_MAXCONNECTS, pool->size);
}

void pool_close(struct pool *pool)
{
    if (!pool->multi)
        return;
    curl_multi_cleanup(TAKE(pool->multi));
    alarm_stop(pool->loop, &pool->timer);
}

/* The text of `299 - "text"`. */
static void add_warning(struct transfer *transfer, const char *value, size_t len)
{
    const char *end = value + len;
    const char *quote = memchr(value, '"', len);
    if (!quote || transfer->warnings.count >= MOST_WARNINGS)
        return;

    struct buf text = BUF_INIT;
    for (const char *at = quote + 1; at < end && *at != '"'; at++) {
        if (*at == '\\' && at + 1 < end)
            at++;
        buf_add_char(&text, *at);
    }
    strings_push(&transfer->warnings, buf_take(&text));
}

static size_t read_header(char *line, size_t size, size_t count, void *context)
{
    static const char warning[] = "Warning:";
    struct transfer *transfer = context;
    size_t len = size * count;
    if (len >= sizeof(warning) && strncasecmp(line, warning, sizeof(warning) - 1) == 0)
        add_warning(transfer, line, len);
    if (len && (line[0] == '\r' || line[0] == '\n')) {
        long status = 0;
        curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
        transfer_take_status(transfer, status);
    }
    return len;
}

static size_t read_body(char *bytes, size_t size, size_t count, void *context)
{
    return transfer_take_body(context, bytes, size * count) ? size * count : 0;
}

static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)context;
    (void)purpose;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

/* Hundreds of quiet streams may be open, so each keeps as little memory as it can. */
static void keep_small(CURL *easy)
{
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)STREAM_BUFFER);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)SMALLEST_UPLOAD_BUFFER);
    curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, NULL);
    curl_easy_setopt(easy, CURLOPT_SSL_SESSIONID_CACHE, 0L);
}

struct transfer *transfer_new(struct pool *pool, size_t limit)
{
    CURL *easy = curl_easy_init();
    if (!easy)
        abort();
    struct transfer *transfer = xmalloc(sizeof(*transfer));
    *transfer = (struct transfer){.pool = pool, .easy = easy, .limit = limit};

    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, read_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, read_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    /* Over HTTP/2, libcurl 7.88 reports streams that were reset in mid-body as complete. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN, (long)IDLE_CONNECTION_SECONDS);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, USER_AGENT);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    /* Or ending a transfer would wait for a name server that does not answer. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    return transfer;
}

void transfer_add_header(struct transfer *transfer, const char *line)
{
    if (!line)
        return;
    transfer->headers = curl_slist_append(transfer->headers, line);
    if (!transfer->headers)
        abort();
}

void transfer_start(struct transfer *transfer)
{
    struct pool *pool = transfer->pool;
    if (!pool->multi)
        pool_open(pool);
    if (transfer->is_stream)
        keep_small(transfer->easy);
    transfer->started_at = clock_ms();
    curl_easy_setopt(transfer->easy, CURLOPT_HTTPHEADER, transfer->headers);
    if (curl_multi_add_handle(pool->multi, transfer->easy) != CURLM_OK)
        abort();
    drive(pool, CURL_SOCKET_TIMEOUT, 0);
}

void transfer_drop_handle(struct transfer *transfer)
{
    if (transfer->pool->multi && transfer->easy)
        curl_multi_remove_handle(transfer->pool->multi, transfer->easy);
    curl_easy_cleanup(TAKE(transfer->easy));
}

void transfer_free(struct transfer *transfer)
{
    if (!transfer)
        return;
    transfer_drop_handle(transfer);
    alarm_stop(transfer->pool->loop, &transfer->news);
    curl_slist_free_all(transfer->headers);
    buf_clear(&transfer->body);
    strings_clear(&transfer->warnings);
    free(transfer);
}
