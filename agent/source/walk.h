/* Reads the manifests below a path of a tree, doing again only what changed since an earlier walk.
 */
#pragma once

#include "agent/source/part.h"
#include "agent/source/path.h"
#include "agent/source/source.h"

struct walk {
    const struct source_options *options;
    const struct cancel *cancel;
    struct repository repository;

    /* The walk's own; start them at zero. */
    struct error error; /* the first failure, after which nothing more is read */
    size_t object_count, folder_links;
};

/* Both take `old` from an earlier walk of the same path, or NULL, and give that very part back when
 * nothing changed. After a failure they set walk->error, and what they return (possibly NULL) is
 * good only as the next `old`. `path` is below the repository's top. */
struct part *walk_path(struct walk *walk, const char *path, struct part *old);
struct part *walk_bytes(struct walk *walk, const char *name, const struct buf *bytes,
                        struct part *old);
