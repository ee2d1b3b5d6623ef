#include "agent/source/git/update.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "agent/source/git/fetch.h"
#include "agent/source/git/keep.h"
#include "sync/system/file.h"

/* A tip tells the server what we have already, and a rebuild which refs are in use. It is named by
 * a hash, since a remote's ref names need not be safe, or even possible, as paths. */
static char *tip_path(const struct store *store, const char *name)
{
    return xasprintf("%s/refs/tips/%s", store->generation, digest_sha1(name, strlen(name)).hex);
}

static bool write_tip(const struct store *store, const struct ref *ref, struct error *err)
{
    AUTO_FREE char *path = tip_path(store, ref->name);
    AUTO_FREE char *line = xasprintf("%s\n", libgit_hex(&ref->id).hex);
    return file_write(path, line, strlen(line), err);
}

struct plan {
    struct ref_list tips;
    struct strings wanted;
};

static void plan_clear(struct plan *plan)
{
    ref_list_clear(&plan->tips);
    strings_clear(&plan->wanted);
}

static void plan_ref(struct plan *plan, const struct ref *ref)
{
    ref_list_add(&plan->tips, ref->name, &ref->id, &ref->peeled);
    strings_add(&plan->wanted, ref->name);
}

static bool holds(const struct store *store, const git_oid *id)
{
    CLEANUP(error_clear) struct error why = {0};
    git_oid commit;
    return store_find_commit(store, libgit_hex(id).hex, &commit, &why) || why.kind == ERROR_INPUT;
}

static void plan_commit(struct plan *plan, const char *commit, const struct ref_list *refs)
{
    for (size_t i = 0; i < refs->count; i++) {
        if (strncasecmp(libgit_hex(&refs->items[i].peeled).hex, commit, strlen(commit)) == 0) {
            plan_ref(plan, &refs->items[i]);
            return;
        }
    }
    strings_add(&plan->wanted, BRANCH_PREFIX "*");
    strings_add(&plan->wanted, TAG_PREFIX "*");
    for (size_t i = 0; i < refs->count; i++)
        if (str_eq(refs->items[i].name, "HEAD"))
            plan_ref(plan, &refs->items[i]);
}

static void plan_goal(struct plan *plan, const struct update_goal *goal, const struct store *store,
                      const struct ref_list *refs)
{
    CLEANUP(error_clear) struct error no_match = {0};
    const struct ref *ref = NULL;
    if (goal->by_id)
        strings_add(&plan->wanted, goal->commit);
    else if (goal->commit)
        plan_commit(plan, goal->commit, refs);
    else if (ref_query_choose(goal->query, refs, &ref, &no_match) && !holds(store, &ref->id))
        plan_ref(plan, ref);
}

/* One download for all the sets that share the mirror, instead of a pack for each. */
static void plan_refs_in_use(struct plan *plan, const struct store *old,
                             const struct ref_list *refs)
{
    for (size_t i = 0; i < refs->count; i++) {
        AUTO_FREE char *path = tip_path(old, refs->items[i].name);
        if (access(path, F_OK) == 0)
            plan_ref(plan, &refs->items[i]);
    }
}

static bool blame_folder(struct error *err)
{
    err->kind = ERROR_SYSTEM;
    return false;
}

/* `old` is the generation that `store` is to replace, or NULL. */
static bool download(const struct git_call *call, const struct update_goal *goal,
                     const struct store *store, const struct store *old, struct ref_list *refs,
                     struct error *err)
{
    LIBGIT_AUTO(repository) *repo = NULL;
    if (git_repository_open_bare(&repo, store->generation) != 0)
        return error_set(err, ERROR_SYSTEM, "%s", libgit_message());
    CLEANUP(fetch_close) struct fetch *fetch = NULL;
    ref_list_clear(refs);
    if (!fetch_open(call, repo, refs, &fetch, err))
        return false;

    CLEANUP(plan_clear) struct plan plan = {0};
    plan_goal(&plan, goal, store, refs);
    if (old && old->generation)
        plan_refs_in_use(&plan, old, refs);
    if (plan.wanted.count > 0 && !fetch_download(fetch, &plan.wanted, err))
        return false;

    for (size_t i = 0; i < plan.tips.count; i++) {
        const struct ref *tip = &plan.tips.items[i];
        if (!holds(store, &tip->id))
            return error_set(err, ERROR_SYSTEM, "%s cannot be read after its download", tip->name);
        if (!write_tip(store, tip, err))
            return blame_folder(err);
    }
    return true;
}

static bool rebuild(const struct git_call *call, const char *mirror, const struct update_goal *goal,
                    struct store *store, struct ref_list *refs, struct error *err)
{
    CLEANUP(store_close) struct store fresh = {0};
    if (!store_create(mirror, &fresh, err))
        return blame_folder(err);
    if (!download(call, goal, &fresh, store, refs, err) ||
        !keep_carry_over(call, store, &fresh, err))
        return false;
    if (!store_make_current(&fresh, err))
        return blame_folder(err);
    store_close(store);
    *store = fresh;
    fresh = (struct store){0};
    return true;
}

static bool update(const struct git_call *call, const char *mirror, const struct update_goal *goal,
                   struct store *store, struct ref_list *refs, struct error *err)
{
    if (str_eq(store->mirror, mirror) && !str_eq(store->generation, goal->replace)) {
        CLEANUP(error_clear) struct error failure = {0};
        if (download(call, goal, store, NULL, refs, &failure))
            return true;
        if (failure.kind != ERROR_SYSTEM)
            return error_move(err, &failure);
        store_sweep(mirror);
    }
    return rebuild(call, mirror, goal, store, refs, err);
}

bool update_mirror(const struct git_call *call, const char *mirror, const struct update_goal *goal,
                   struct store *store, struct ref_list *refs, struct error *err)
{
    bool updated = update(call, mirror, goal, store, refs, err);
    store_sweep(mirror);
    if (!updated && err->kind == ERROR_SYSTEM) {
        /* These name a new temporary file each time, and the log should see one lasting fault. */
        static const char *const causes[] = {"No space left on device", "Disk quota exceeded",
                                             "Read-only file system", "Permission denied"};
        for (size_t i = 0; i < ARRAY_LEN(causes); i++)
            if (str_ends(err->message, causes[i]))
                return error_set(err, ERROR_SYSTEM, "cannot write the mirror in %s: %s", mirror,
                                 causes[i]);
    }
    return updated;
}
