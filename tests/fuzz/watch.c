/* The bytes of a watch or a list. How a stream is cut up on the way must not change its events. */
#include "sync/kube/page.h"
#include "sync/kube/stream.h"
#include "tests/fuzz/fuzz.h"

static json_t *read_in_pieces(const uint8_t *data, size_t size, size_t piece)
{
    json_t *events = json_array();
    CLEANUP(buf_clear) struct buf bytes = BUF_INIT;
    struct stream stream = {0};
    for (size_t at = 0; at < size; at += piece) {
        buf_add(&bytes, data + at, size - at < piece ? size - at : piece);
        json_t *object = NULL;
        for (enum stream_event event;
             (event = stream_next(&stream, &bytes, &object)) != STREAM_INCOMPLETE;)
            json_array_append_new(events, json_pack("[i, o?]", event, TAKE(object)));
    }
    return events;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_auto_t *whole = read_in_pieces(data, size, size);
    json_auto_t *pieces = read_in_pieces(data, size, size % 7 + 1);
    REQUIRE(json_equal(whole, pieces));

    CLEANUP(buf_clear) struct buf reply = BUF_INIT;
    buf_add(&reply, data, size);
    CLEANUP(page_clear) struct page page = {0};
    if (page_split(buf_text(&reply), reply.len, &page))
        for (size_t i = 0; i < page.count; i++)
            json_decref(page_item(&page, i));
    return 0;
}
