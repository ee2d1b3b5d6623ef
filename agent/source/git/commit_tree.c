#include "agent/source/git/commit_tree.h"

#include <stdlib.h>
#include <string.h>

#include "manifests/support/map.h"
#include "manifests/support/str.h"
#include "sync/system/file.h"

struct commit_tree {
    struct tree tree;
    struct commit_tree_hooks hooks;
    git_oid commit, root;
    struct store store;
    struct store damaged; /* stays open for the folders that were read from it */
    bool tried_healing;
    struct map folders;    /* id -> git_tree: a wide folder is parsed once, not for each file */
    struct map submodules; /* path -> struct tree */
};

/* What a path leads to: an entry of this commit, or the rest of the path inside a submodule. */
struct place {
    git_filemode_t mode;
    git_oid id;
    struct tree *submodule;
    const char *rest;
};

/* After a failed read: true when another try may succeed. A missing object is never
 * ERROR_NOT_FOUND, which would say that the file is not in the commit. */
static bool recover(struct commit_tree *self, const char *path, struct error *err)
{
    AUTO_FREE char *cause =
        xasprintf("cannot read %s in commit %.12s: %s", str_or(path, "the tree"),
                  libgit_hex(&self->commit).hex, libgit_message());
    if (self->tried_healing)
        return error_set(err, ERROR_UNAVAILABLE, "%s (a damaged or partial clone?)", cause);
    self->tried_healing = true;

    CLEANUP(store_close) struct store healed = {0};
    if (!self->hooks.heal(self->hooks.context, &self->commit, &self->store, &healed, err)) {
        err->kind = err->kind == ERROR_CANCELLED ? err->kind : ERROR_UNAVAILABLE;
        return error_wrap(err, "%s; fetching it again", cause);
    }
    self->damaged = self->store;
    self->store = healed;
    healed = (struct store){0};
    return true;
}

static const git_tree *load_folder(struct commit_tree *self, const git_oid *id, const char *path,
                                   struct error *err)
{
    struct sha1 key = libgit_hex(id);
    git_tree *folder = map_get(&self->folders, key.hex);
    if (folder)
        return folder;
    while (git_tree_lookup(&folder, self->store.repo, id) != 0)
        if (!recover(self, path, err))
            return NULL;
    map_put(&self->folders, key.hex, folder);
    return folder;
}

static bool enter_submodule(struct commit_tree *self, const char *path, const char *rest,
                            struct place *place, struct error *err)
{
    AUTO_FREE char *root = xstrndup(path, (size_t)(rest - path));
    if (!self->hooks.open_submodule)
        return error_set(err, ERROR_INPUT, "%s is a submodule; --submodules fetches it", root);

    place->rest = rest + (*rest == '/');
    place->submodule = map_get(&self->submodules, root);
    if (place->submodule)
        return true;
    if (!self->hooks.open_submodule(self->hooks.context, &self->tree, root,
                                    libgit_hex(&place->id).hex, &place->submodule, err)) {
        err->kind = err->kind == ERROR_NOT_FOUND ? ERROR_UNAVAILABLE : err->kind;
        return error_wrap(err, "submodule %s", root);
    }
    map_put(&self->submodules, root, place->submodule);
    return true;
}

static bool locate(struct commit_tree *self, const char *path, struct place *place,
                   struct error *err)
{
    *place = (struct place){.mode = GIT_FILEMODE_TREE, .id = self->root};
    for (const char *rest = path; *rest;) {
        if (place->mode == GIT_FILEMODE_COMMIT)
            return enter_submodule(self, path, rest, place, err);

        const git_tree_entry *entry = NULL;
        if (place->mode == GIT_FILEMODE_TREE) {
            const git_tree *folder = load_folder(self, &place->id, path, err);
            if (!folder)
                return false;
            rest += *rest == '/';
            AUTO_FREE char *name = xstrndup(rest, strcspn(rest, "/"));
            entry = git_tree_entry_byname(folder, name);
            rest += strlen(name);
        }
        if (!entry)
            return error_set(err, ERROR_NOT_FOUND, "%s is not in commit %.12s", path,
                             libgit_hex(&self->commit).hex);
        place->mode = git_tree_entry_filemode(entry);
        place->id = *git_tree_entry_id(entry);
    }
    return true;
}

static struct tree_entry describe(const struct commit_tree *self, git_filemode_t mode,
                                  const git_oid *id)
{
    struct tree_entry entry = {.type = TREE_FILE};
    if (mode == GIT_FILEMODE_TREE)
        entry.type = TREE_FOLDER;
    else if (mode == GIT_FILEMODE_LINK)
        entry.type = TREE_LINK;
    else if (mode == GIT_FILEMODE_COMMIT)
        entry.type = self->hooks.open_submodule ? TREE_FOLDER : TREE_SUBMODULE;
    git_oid_tostr(entry.id, sizeof(entry.id), id);
    return entry;
}

/* Git itself never writes such entries. In a copy on disk they could lead out of it, and one that
 * is listed but cannot be looked up would pass for a deleted file. */
static bool is_well_formed(const git_tree *folder, const git_tree_entry *entry)
{
    const char *name = git_tree_entry_name(entry);
    return !strchr(name, '/') && !str_eq(name, ".") && !str_eq(name, "..") &&
           git_tree_entry_byname(folder, name) == entry;
}

static bool commit_list(struct tree *tree, const char *path, tree_visit_fn *visit, void *context,
                        struct error *err)
{
    struct commit_tree *self = (struct commit_tree *)tree;
    struct place place;
    if (!locate(self, path, &place, err))
        return false;
    if (!place.submodule && place.mode == GIT_FILEMODE_COMMIT &&
        !enter_submodule(self, path, path + strlen(path), &place, err))
        return false;
    if (place.submodule)
        return place.submodule->list(place.submodule, place.rest, visit, context, err);
    if (place.mode != GIT_FILEMODE_TREE)
        return error_set(err, ERROR_NOT_FOUND, "%s is not a folder", path);

    const git_tree *folder = load_folder(self, &place.id, path, err);
    if (!folder)
        return false;
    for (size_t i = 0; i < git_tree_entrycount(folder); i++) {
        const git_tree_entry *item = git_tree_entry_byindex(folder, i);
        struct tree_entry entry =
            describe(self, git_tree_entry_filemode(item), git_tree_entry_id(item));
        entry.name = git_tree_entry_name(item);
        if (!is_well_formed(folder, item))
            return error_set(err, ERROR_INPUT, "%s has a forbidden or repeated name, \"%s\"",
                             str_or(path, "the top folder"), entry.name);
        if (!visit(context, &entry, err))
            return false;
    }
    return true;
}

static bool commit_stat(struct tree *tree, const char *path, struct tree_entry *out_entry,
                        struct error *err)
{
    struct commit_tree *self = (struct commit_tree *)tree;
    struct place place;
    if (!locate(self, path, &place, err))
        return false;
    if (place.submodule)
        return place.submodule->stat(place.submodule, place.rest, out_entry, err);
    *out_entry = describe(self, place.mode, &place.id);
    return true;
}

/* False when the object cannot be read. One that is too large is measured and not loaded. */
static bool read_blob(git_repository *repo, const git_oid *id, size_t limit, size_t *out_size,
                      struct buf *into)
{
    LIBGIT_AUTO(odb) *odb = NULL;
    LIBGIT_AUTO(odb_object) *blob = NULL;
    git_object_t type;
    if (git_repository_odb(&odb, repo) != 0 || git_odb_read_header(out_size, &type, odb, id) != 0)
        return false;
    if (*out_size > limit)
        return true;
    if (git_odb_read(&blob, odb, id) != 0)
        return false;
    buf_add(into, git_odb_object_data(blob), git_odb_object_size(blob));
    return true;
}

static bool read_file(struct commit_tree *self, const struct place *place, const char *path,
                      size_t limit, struct buf *into, struct error *err)
{
    if (place->submodule)
        return place->submodule->read(place->submodule, place->rest, limit, into, err);
    if (place->mode == GIT_FILEMODE_TREE || place->mode == GIT_FILEMODE_COMMIT)
        return error_set(err, ERROR_INPUT, "%s is not a file", path);

    size_t size = 0;
    while (!read_blob(self->store.repo, &place->id, limit, &size, into))
        if (!recover(self, path, err))
            return false;
    return size <= limit || file_too_large(path, limit, err);
}

static bool commit_read(struct tree *tree, const char *path, size_t limit, struct buf *into,
                        struct error *err)
{
    struct commit_tree *self = (struct commit_tree *)tree;
    struct place place;
    return locate(self, path, &place, err) && read_file(self, &place, path, limit, into, err);
}

static void commit_close(struct tree *tree)
{
    struct commit_tree *self = (struct commit_tree *)tree;
    MAP_EACH(&self->submodules, entry) {
        struct tree *submodule = entry->value;
        submodule->close(submodule);
    }
    MAP_EACH(&self->folders, entry)
        git_tree_free(entry->value);
    map_clear(&self->submodules);
    map_clear(&self->folders);
    store_close(&self->store);
    store_close(&self->damaged);
    free(self);
}

struct tree *commit_tree_open(struct store *store, const git_commit *commit,
                              const struct commit_tree_hooks *hooks)
{
    struct commit_tree *self = xmalloc(sizeof(*self));
    *self = (struct commit_tree){
        .tree = {.list = commit_list,
                 .stat = commit_stat,
                 .read = commit_read,
                 .close = commit_close},
        .hooks = *hooks,
        .commit = *git_commit_id(commit),
        .root = *git_commit_tree_id(commit),
        .store = *store,
    };
    *store = (struct store){0};
    return &self->tree;
}
