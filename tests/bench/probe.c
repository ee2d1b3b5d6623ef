/* Prints the milliseconds from a cause until a watch shows an object that holds some text:
 *
 *   probe COLLECTION NAME TEXT edit MERGE_PATCH   from before a hand edit is sent
 *   probe COLLECTION NAME TEXT signal PID         from a SIGUSR1
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "manifests/support/json.h"
#include "manifests/support/str.h"
#include "tests/bench/client.h"

static const char *wanted;

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Returns the resourceVersion of the reply. A patch must take the text away. */
static char *request(CURL *curl, const char *path, const char *patch)
{
    CLEANUP(buf_clear) struct buf reply = BUF_INIT;
    client_prepare(curl, path, patch, &reply);
    if (curl_easy_perform(curl) != CURLE_OK || client_status(curl) != 200)
        die("%s: %s", path, buf_text(&reply));
    if (patch && strstr(buf_text(&reply), wanted))
        die("%s still holds %s", path, wanted);
    json_auto_t *object = json_parse(reply.data, reply.len);
    return xstrdup(json_text(object, "metadata", "resourceVersion"));
}

static size_t read_until_wanted(char *bytes, size_t size, size_t count, void *events)
{
    buf_add(events, bytes, size * count);
    return strstr(buf_text(events), wanted) ? 0 : size * count;
}

static void await_text(CURL *curl, const char *collection, const char *name, const char *version)
{
    CLEANUP(buf_clear) struct buf events = BUF_INIT;
    AUTO_FREE char *path =
        xasprintf("%s?watch=1&fieldSelector=metadata.name%%3D%s&resourceVersion=%s", collection,
                  name, version);
    client_prepare(curl, path, NULL, &events);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, read_until_wanted);
    if (curl_easy_perform(curl) != CURLE_WRITE_ERROR)
        die("%s/%s never came to hold %s: %s", collection, name, wanted, buf_text(&events));
}

int main(int argc, char **argv)
{
    if (argc != 6)
        die("usage: probe COLLECTION NAME TEXT edit MERGE_PATCH | signal PID");
    wanted = argv[3];
    client_init("application/merge-patch+json");
    CURL *curl = curl_easy_init();
    AUTO_FREE char *path = xasprintf("%s/%s?fieldManager=kubectl-edit", argv[1], argv[2]);
    /* The object's own version may be too old to watch from, and a list's never is. This also
     * opens the connection, outside the measurement. */
    AUTO_FREE char *list = xasprintf("%s?fieldSelector=metadata.name%%3D%s", argv[1], argv[2]);
    AUTO_FREE char *version = request(curl, list, NULL);

    double started = now_ms();
    if (str_eq(argv[4], "edit")) {
        free(version);
        version = request(curl, path, argv[5]);
    } else {
        pid_t pid = (pid_t)strtol(argv[5], NULL, 10);
        if (pid <= 0 || kill(pid, SIGUSR1) != 0)
            die("cannot signal %s", argv[5]);
    }
    await_text(curl, argv[1], argv[2], version);
    printf("%.1f\n", now_ms() - started);
    curl_easy_cleanup(curl);
    return 0;
}
