#include "sync/kube/transfer.h"

#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "sync/system/clock.h"

enum {
    MOST_WARNINGS = 32,
    STREAM_BUFFER = 2048,
    SMALLEST_TLS_RECORD = 512,
    SMALLEST_UPLOAD_BUFFER = 16 << 10,
    /* Below the 90 s after which an API server closes an idle connection. */
    IDLE_CONNECTION_SECONDS = 60,
};

static void tell_owner(struct transfer *transfer)
{
    if (!transfer->news.is_set)
        alarm_set(transfer->pool->loop, &transfer->news, 0);
}

static void drive(struct pool *pool, curl_socket_t fd, int events)
{
    int count = 0;
    curl_multi_socket_action(pool->multi, fd, events, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(pool->multi, &count));) {
        char *owner = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        struct transfer *transfer = (struct transfer *)owner;
        transfer->finished = true;
        transfer->result = message->data.result;
        tell_owner(transfer);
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
        curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &transfer->status);
        if (transfer->is_stream)
            tell_owner(transfer);
    }
    return len;
}

static size_t read_body(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    size_t len = size * count;
    transfer->too_large = transfer->body.len + len > transfer->limit;
    if (transfer->too_large)
        return 0;
    buf_add(&transfer->body, bytes, len);
    if (transfer->is_stream)
        tell_owner(transfer);
    return len;
}

static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)context;
    (void)purpose;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

/* A stream sends one short request, yet would keep a buffer for the largest record for good. */
static CURLcode shrink_tls(CURL *easy, void *tls_context, void *unused)
{
    (void)easy, (void)unused;
    SSL_CTX_set_mode(tls_context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_max_send_fragment(tls_context, SMALLEST_TLS_RECORD);
    return CURLE_OK;
}

/* Elsewhere the callback would be given another library's context. */
static bool libcurl_uses_openssl(CURL *easy)
{
    const struct curl_tlssessioninfo *tls = NULL;
    return curl_easy_getinfo(easy, CURLINFO_TLS_SSL_PTR, &tls) == CURLE_OK && tls &&
           tls->backend == CURLSSLBACKEND_OPENSSL;
}

/* Hundreds of quiet streams may be open, so each keeps as little memory as it can. */
static void keep_small(CURL *easy)
{
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)STREAM_BUFFER);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)SMALLEST_UPLOAD_BUFFER);
    curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, NULL);
    curl_easy_setopt(easy, CURLOPT_SSL_SESSIONID_CACHE, 0L);
    if (libcurl_uses_openssl(easy))
        curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, shrink_tls);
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
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "manifest-sync");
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

/* Before 8.7, libcurl keeps the buffer from which it sent the request until the transfer ends, and
 * frees it when its size is set. That is safe only once nothing is left to send. */
void transfer_settle(struct transfer *transfer)
{
    if (curl_version_info(CURLVERSION_NOW)->version_num < CURL_VERSION_BITS(8, 7, 0))
        curl_easy_setopt(transfer->easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)SMALLEST_UPLOAD_BUFFER);
}

void transfer_free(struct transfer *transfer)
{
    if (!transfer)
        return;
    curl_multi_remove_handle(transfer->pool->multi, transfer->easy);
    curl_easy_cleanup(transfer->easy);
    alarm_stop(transfer->pool->loop, &transfer->news);
    curl_slist_free_all(transfer->headers);
    buf_clear(&transfer->body);
    strings_clear(&transfer->warnings);
    free(transfer);
}
