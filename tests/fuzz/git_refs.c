/* What a Git server says first. How it is cut up on the way must not change the list of refs. */
#include "agent/source/git/fetch.h"
#include "tests/fuzz/fuzz.h"

struct recording {
    struct git_channel channel;
    const uint8_t *data;
    size_t left, piece;
};

static bool play(struct git_channel *channel, char *into, size_t size, size_t *out_len,
                 struct error *err)
{
    struct recording *recording = (struct recording *)channel;
    if (!recording->left)
        return error_set(err, ERROR_UNAVAILABLE, "the recording ends");
    size_t len = recording->piece < size ? recording->piece : size;
    len = recording->left < len ? recording->left : len;
    memcpy(into, recording->data, len);
    recording->data += len;
    recording->left -= len;
    *out_len = len;
    return true;
}

static void stop(struct git_channel *channel)
{
    (void)channel;
}

/* A line for each ref, or the error. */
static char *list_in_pieces(const uint8_t *data, size_t size, size_t piece)
{
    struct recording recording = {
        {.stateless = true, .receive = play, .close = stop}, data, size, piece};
    struct git_call call = {0};
    CLEANUP(error_clear) struct error err = {0};
    CLEANUP(ref_list_clear) struct ref_list refs = {0};
    CLEANUP(fetch_close) struct fetch *fetch = NULL;
    if (!fetch_open(&call, &recording.channel, &refs, &fetch, &err)) {
        REQUIRE(!str_empty(err.message) && refs.count == 0);
        return xstrdup(err.message);
    }
    /* A list that is cut short must not pass for one whose last refs were deleted. */
    REQUIRE(memmem(data, size, "0000", 4) != NULL);
    struct buf lines = BUF_INIT;
    for (size_t i = 0; i < refs.count; i++)
        buf_printf(&lines, "%s %s %s\n", refs.items[i].name, libgit_hex(&refs.items[i].id).hex,
                   libgit_hex(&refs.items[i].peeled).hex);
    return buf_take(&lines);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    libgit_start();
    AUTO_FREE char *whole = list_in_pieces(data, size, size);
    AUTO_FREE char *pieces = list_in_pieces(data, size, size % 7 + 1);
    REQUIRE(str_eq(whole, pieces));
    return 0;
}
