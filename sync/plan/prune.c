#include "sync/plan/prune.h"

#include <stdlib.h>
#include <string.h>

enum {
    MASS_DELETION = 10
};

/* Apply order, backwards. */
enum rank {
    RANK_ADMISSION,
    RANK_CUSTOM, /* before the operator that must clear its finalizers */
    RANK_WORKLOAD,
    RANK_BINDING,
    RANK_NAMESPACED,
    RANK_NAMESPACE,
    RANK_CLUSTER_BINDING,
    RANK_CLUSTER,
    RANK_CRD,
};

/* A NULL kind means the whole group. */
static const struct {
    const char *group, *kind;
    enum rank rank;
} ranks[] = {
    {"admissionregistration.k8s.io", NULL, RANK_ADMISSION},
    {"apiregistration.k8s.io", NULL, RANK_ADMISSION},
    {"apps", NULL, RANK_WORKLOAD},
    {"batch", NULL, RANK_WORKLOAD},
    {"", "Pod", RANK_WORKLOAD},
    {"", "ReplicationController", RANK_WORKLOAD},
    {"", "Secret", RANK_BINDING},
    {"", "Namespace", RANK_NAMESPACE},
    {"rbac.authorization.k8s.io", "RoleBinding", RANK_BINDING},
    {"rbac.authorization.k8s.io", "ClusterRoleBinding", RANK_CLUSTER_BINDING},
    {"apiextensions.k8s.io", NULL, RANK_CRD},
};

static enum rank rank_of(const struct object_id *id)
{
    for (size_t i = 0; i < ARRAY_LEN(ranks); i++)
        if (id_is(id, ranks[i].group, str_or(ranks[i].kind, id->kind)))
            return ranks[i].rank;
    if (strchr(id->group, '.') && !str_ends(id->group, ".k8s.io"))
        return RANK_CUSTOM;
    return *id->namespace ? RANK_NAMESPACED : RANK_CLUSTER;
}

/* Whatever their waves say, Namespaces and CRDs go after all that could be inside them. */
static int compare_turns(const struct leaver *a, const struct leaver *b)
{
    int rank_a = (int)rank_of(&a->member->id), rank_b = (int)rank_of(&b->member->id);
    bool late_a = rank_a >= RANK_NAMESPACE, late_b = rank_b >= RANK_NAMESPACE;
    if (late_a != late_b)
        return late_a ? 1 : -1;
    if (!late_a && a->member->wave != b->member->wave)
        return a->member->wave > b->member->wave ? -1 : 1;
    if (a->depth != b->depth && rank_a != RANK_CRD && rank_b != RANK_CRD)
        return b->depth - a->depth;
    return rank_a - rank_b;
}

static int compare_leavers(const void *left, const void *right)
{
    const struct leaver *a = left, *b = right;
    int order = compare_turns(a, b);
    if (!order)
        order = strcmp(a->member->id.namespace, b->member->id.namespace);
    return order ? order : strcmp(a->member->id.name, b->member->id.name);
}

bool prune_together(const struct leaver *a, const struct leaver *b)
{
    return compare_turns(a, b) == 0;
}

/* From GROUP/KIND/NAME or GROUP/namespaces/NAMESPACE/KIND/NAME. */
static char *dependency_key(char *reference)
{
    const char *parts[5];
    size_t count = 0;
    reference += strspn(reference, " \t\n");
    reference[strcspn(reference, " \t\n")] = '\0';
    while (reference && count < ARRAY_LEN(parts))
        parts[count++] = strsep(&reference, "/");
    if (count == 3)
        return id_key(&(struct object_id){parts[0], parts[1], "", parts[2]});
    if (count == 5)
        return id_key(&(struct object_id){parts[0], parts[3], parts[2], parts[4]});
    return xstrdup("");
}

static bool deepen(struct leaver *leaver, const struct map *by_key)
{
    bool deepened = false;
    AUTO_FREE char *references = xstrdup(leaver->member->depends_on);
    for (char *rest = references; rest;) {
        AUTO_FREE char *key = dependency_key(strsep(&rest, ","));
        const struct leaver *needed = map_get(by_key, key);
        if (needed && needed->depth >= leaver->depth) {
            leaver->depth = needed->depth + 1;
            deepened = true;
        }
    }
    return deepened;
}

static void measure_depths(struct leaver *leavers, size_t count)
{
    /* The bound also ends a cycle that somebody made by editing the annotations. */
    enum {
        DEEPEST = 200
    };
    CLEANUP(map_clear) struct map by_key = {0};
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *key = id_key(&leavers[i].member->id);
        map_put(&by_key, key, &leavers[i]);
    }
    bool deepened = true;
    for (int round = 0; deepened && round < DEEPEST; round++) {
        deepened = false;
        for (size_t i = 0; i < count; i++)
            deepened |= *leavers[i].member->depends_on && deepen(&leavers[i], &by_key);
    }
}

bool prune_is_precious(const struct member *member)
{
    const struct object_id *id = &member->id;
    return id_is_namespace(id) || id_is_crd(id) || id_is(id, "", "PersistentVolume") ||
           id_is(id, "", "PersistentVolumeClaim") || member->takes_claims;
}

static const char *passed_over_file(const struct member *member, const struct prune_facts *facts)
{
    for (size_t i = 0; facts->passed_over && i < facts->passed_over->count; i++) {
        const char *file = facts->passed_over->items[i];
        if (str_eq(file, member->file) || json_at(facts->moved, member->file, file))
            return file;
    }
    return NULL;
}

static char *reason_to_hold(const struct member *member, const struct prune_facts *facts,
                            size_t leaving)
{
    const char *file = passed_over_file(member, facts);
    if (facts->tree_is_empty)
        return xstrdup("the tree holds no objects");
    if (facts->record_was_lost)
        return xstrdup("the set's record was lost, so it is not certain that this left Git");
    if (file)
        return xasprintf("%s holds a document that is no longer a manifest", file);
    if (member->takes_claims)
        return xstrdup("its claims would be deleted with it");
    if (prune_is_precious(member))
        return xasprintf("deleting a %s can lose data", member->id.kind);
    if (!facts->whole_set && !member->is_hook && leaving > MASS_DELETION &&
        leaving * 2 > facts->member_count)
        return xasprintf("%zu of the set's %zu objects would be deleted", leaving,
                         leaving > facts->member_count ? leaving : facts->member_count);
    if (facts->going_back && member->adopted)
        return xstrdup("it existed before the set adopted it, which going back cannot undo");
    if (json_at(facts->held_before, member->uid))
        return xstrdup("an earlier pass held it, and it is not approved");
    return NULL;
}

void prune_plan(struct leaver *leavers, size_t count, const struct prune_facts *facts)
{
    size_t leaving = 0;
    for (size_t i = 0; i < count; i++) {
        const struct member *member = leavers[i].member;
        leaving += !member->never_prune && !member->terminating && !member->is_hook;
    }

    for (size_t i = 0; i < count; i++) {
        struct leaver *leaver = &leavers[i];
        bool approved = facts->approve_all || json_at(facts->approved, leaver->member->uid);
        if (leaver->member->terminating) {
            leaver->verdict = PRUNE_TERMINATING;
        } else if (leaver->member->never_prune) {
            leaver->verdict = PRUNE_KEEP;
            leaver->reason = xstrdup("it is marked never to be deleted");
        } else {
            leaver->reason = approved ? NULL : reason_to_hold(leaver->member, facts, leaving);
            leaver->brief = !approved && !leaver->reason && facts->applies_failing;
            if (leaver->brief)
                leaver->reason =
                    xstrdup("an object failed to apply, and may be this one's replacement");
            leaver->verdict = leaver->reason ? PRUNE_HOLD : PRUNE_DELETE;
        }
    }
    measure_depths(leavers, count);
    if (count)
        qsort(leavers, count, sizeof(*leavers), compare_leavers);
}
