#include "tests/bench/client.h"

#include <err.h>
#include <stdlib.h>

static struct curl_slist *headers;

void die(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    verrx(1, format, args);
}

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    if (!value)
        die("%s is not set", name);
    return value;
}

void client_init(const char *content_type)
{
    AUTO_FREE char *authorization = xasprintf("Authorization: Bearer %s", setting("BENCH_TOKEN"));
    AUTO_FREE char *type = xasprintf("Content-Type: %s", content_type);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    headers = curl_slist_append(headers, authorization);
    headers = curl_slist_append(headers, type);
    headers = curl_slist_append(headers, "Expect:");
}

static size_t collect(char *bytes, size_t size, size_t count, void *reply)
{
    buf_add(reply, bytes, size * count);
    return size * count;
}

void client_prepare(CURL *curl, const char *path, const char *body, struct buf *reply)
{
    AUTO_FREE char *url = xasprintf("%s%s", setting("BENCH_URL"), path);
    buf_truncate(reply, 0);
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_CAINFO, setting("BENCH_CA"));
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, 120L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
    if (body) {
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, "PATCH");
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    }
}

long client_status(CURL *curl)
{
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}
