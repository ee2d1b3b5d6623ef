/* A read-only tree of files: a commit, or a folder on disk. Paths are relative to its root, which
 * is "", and hold no "." or "..". No operation follows a symbolic link. */
#pragma once

#include <stdint.h>

#include "manifests/support/buf.h"
#include "manifests/support/error.h"

enum tree_type {
    TREE_FILE,
    TREE_FOLDER, /* also a submodule, when submodules are fetched */
    TREE_LINK,
    TREE_SUBMODULE,
    TREE_OTHER,
};

struct tree_entry {
    const char *name;
    enum tree_type type;
    /* The Git id of the blob or tree, so equal ids mean equal content; "" on disk. */
    char id[41];
    /* On disk: stays the same while a file is left alone. 0 when that cannot be told. */
    uint64_t disk_version;
};

struct tree;

/* Returning false, with `err` set, ends the listing. It may use the tree. */
typedef bool tree_visit_fn(void *context, const struct tree_entry *entry, struct error *err);

struct tree {
    /* Visits a folder's entries, whose names differ and are never "." or ".." nor hold a "/". A
     * missing folder is ERROR_NOT_FOUND. */
    bool (*list)(struct tree *tree, const char *folder, tree_visit_fn *visit, void *context,
                 struct error *err);
    /* Leaves `name` NULL. A missing path is ERROR_NOT_FOUND. */
    bool (*stat)(struct tree *tree, const char *path, struct tree_entry *out_entry,
                 struct error *err);
    /* Appends a file's content or a link's target. More than `limit` bytes is an error, found
     * before they are loaded. */
    bool (*read)(struct tree *tree, const char *path, size_t limit, struct buf *into,
                 struct error *err);
    void (*close)(struct tree *tree);
};
