#include "agent/source/git/fetch.h"

#include <git2/sys/transport.h>
#include <stdlib.h>
#include <string.h>

#include "agent/source/git/channel.h"

enum {
    LISTING_LIMIT_MIB = 64
};

/* libgit2 sees a channel as a "smart subtransport" with a single stream. */
struct fetch {
    git_smart_subtransport subtransport;
    git_smart_subtransport_stream stream;
    git_smart_subtransport_definition definition;
    git_remote_callbacks callbacks;
    git_remote *remote;

    const struct git_call *call;
    struct git_channel *channel;
    bool listed;
    size_t listing_len;
    struct error failure; /* ours, which says more than what libgit2 makes of it */
};

static int on_read(git_smart_subtransport_stream *stream, char *into, size_t size, size_t *out_len)
{
    struct fetch *fetch = (struct fetch *)stream->subtransport;
    *out_len = 0;
    if (fetch->failure.kind)
        return -1;
    if (size == 0)
        error_format(&fetch->failure, ERROR_PROTOCOL, "the server sent an oversized packet");
    else if (fetch->listing_len > (size_t)LISTING_LIMIT_MIB << 20)
        error_format(&fetch->failure, ERROR_PROTOCOL, "the list of refs is larger than %d MiB",
                     LISTING_LIMIT_MIB);
    else if (fetch->channel->receive(fetch->channel, into, size, out_len, &fetch->failure))
        fetch->listing_len += fetch->listed ? 0 : *out_len;
    return fetch->failure.kind ? -1 : 0;
}

static int on_write(git_smart_subtransport_stream *stream, const char *bytes, size_t len)
{
    struct fetch *fetch = (struct fetch *)stream->subtransport;
    if (fetch->failure.kind)
        return -1;
    return fetch->channel->send(fetch->channel, bytes, len, &fetch->failure) ? 0 : -1;
}

static int on_action(git_smart_subtransport_stream **out_stream,
                     git_smart_subtransport *subtransport, const char *url,
                     git_smart_service_t action)
{
    (void)url;
    (void)action;
    *out_stream = &((struct fetch *)subtransport)->stream;
    return 0;
}

/* fetch_close releases all of it. */
static void keep_stream(git_smart_subtransport_stream *stream)
{
    (void)stream;
}

static void keep_subtransport(git_smart_subtransport *subtransport)
{
    (void)subtransport;
}

static int keep_connection(git_smart_subtransport *subtransport)
{
    (void)subtransport;
    return 0;
}

static int make_subtransport(git_smart_subtransport **out, git_transport *owner, void *context)
{
    (void)owner;
    *out = &((struct fetch *)context)->subtransport;
    return 0;
}

static int make_transport(git_transport **out, git_remote *owner, void *context)
{
    return git_transport_smart(out, owner, &((struct fetch *)context)->definition);
}

/* Indexing a large pack takes long after its last byte has arrived. */
static int on_progress(const git_indexer_progress *progress, void *context)
{
    (void)progress;
    struct fetch *fetch = context;
    return git_call_check(fetch->call, &fetch->failure) ? 0 : -1;
}

static bool report(struct fetch *fetch, struct error *err)
{
    if (fetch->failure.kind)
        return error_set(err, fetch->failure.kind, "%s", fetch->failure.message);
    const git_error *last = git_error_last();
    int area = last ? last->klass : GIT_ERROR_NET;
    if (!fetch->listed)
        return error_set(err, ERROR_PROTOCOL,
                         "cannot read the list of refs (a shallow or SHA-256 repository?): %s",
                         libgit_message());
    bool theirs = area == GIT_ERROR_NET || area == GIT_ERROR_INVALID;
    return error_set(err, theirs ? ERROR_PROTOCOL : ERROR_SYSTEM, "%s", libgit_message());
}

static void count_request(const struct git_call *call)
{
    if (call->options->request_counter)
        atomic_fetch_add(call->options->request_counter, 1);
}

static void add_head(struct ref_list *refs, const git_remote_head *head)
{
    /* "NAME^{}" follows an annotated tag, and tells what it points to. */
    struct ref *last = refs->count > 0 ? &refs->items[refs->count - 1] : NULL;
    if (!str_ends(head->name, "^{}"))
        ref_list_add(refs, head->name, &head->oid, &head->oid);
    else if (last && str_starts(head->name, last->name))
        last->peeled = head->oid;
}

static bool list_refs(struct fetch *fetch, git_repository *into, struct ref_list *refs,
                      struct error *err)
{
    const git_remote_head **heads = NULL;
    size_t count = 0;
    /* libgit2 is never told the real URL, so it can neither store nor quote it. */
    if (git_remote_create_anonymous(&fetch->remote, into, "channel://remote") != 0 ||
        git_remote_connect(fetch->remote, GIT_DIRECTION_FETCH, &fetch->callbacks, NULL, NULL) !=
            0 ||
        git_remote_ls(&heads, &count, fetch->remote) != 0)
        return report(fetch, err);
    for (size_t i = 0; i < count; i++)
        add_head(refs, heads[i]);
    fetch->listed = true;
    return true;
}

bool fetch_open(const struct git_call *call, git_repository *into, struct ref_list *refs,
                struct fetch **out_fetch, struct error *err)
{
    count_request(call);
    struct git_channel *channel = NULL;
    bool over_ssh = call->url->scheme == GIT_SCHEME_SSH;
    if (!(over_ssh ? git_channel_open_ssh : git_channel_open_http)(call, &channel, err))
        return false;

    CLEANUP(fetch_close) struct fetch *fetch = xmalloc(sizeof(*fetch));
    *fetch = (struct fetch){
        .subtransport = {on_action, keep_connection, keep_subtransport},
        .stream = {&fetch->subtransport, on_read, on_write, keep_stream},
        .definition = {make_subtransport, channel->stateless, fetch},
        .callbacks = {.version = GIT_REMOTE_CALLBACKS_VERSION,
                      .transport = make_transport,
                      .transfer_progress = on_progress,
                      .payload = fetch},
        .call = call,
        .channel = channel,
    };
    if (!list_refs(fetch, into, refs, err))
        return false;
    *out_fetch = TAKE(fetch);
    return true;
}

bool fetch_download(struct fetch *fetch, const struct strings *wanted, struct error *err)
{
    CLEANUP(strings_clear) struct strings specs = {0};
    for (size_t i = 0; i < wanted->count; i++) {
        const char *name = wanted->items[i];
        strings_push(&specs, str_ends(name, "*") ? xasprintf("%s:%s", name, name) : xstrdup(name));
    }

    git_fetch_options options;
    git_fetch_options_init(&options, GIT_FETCH_OPTIONS_VERSION);
    options.callbacks = fetch->callbacks;
    options.download_tags = GIT_REMOTE_DOWNLOAD_TAGS_NONE;
    count_request(fetch->call);
    if (git_remote_download(fetch->remote, &(git_strarray){specs.items, specs.count}, &options) !=
        0)
        return report(fetch, err);
    return true;
}

void fetch_close(struct fetch **fetch)
{
    if (!*fetch)
        return;
    git_remote_free((*fetch)->remote);
    (*fetch)->channel->close((*fetch)->channel);
    error_clear(&(*fetch)->failure);
    free(TAKE(*fetch));
}
