#include "agent/cli/rights.h"

#include <stdlib.h>
#include <string.h>

#include "agent/set.h"

struct review {
    const char *verb, *group, *plural;
    const char *namespace; /* "" for the whole cluster */
    const char *name;      /* or NULL */
    bool as_self, is_optional;
    bool allowed;
    struct error error;
};

struct reviews {
    struct review *items;
    size_t count;
};

static void reviews_clear(struct reviews *reviews)
{
    for (size_t i = 0; i < reviews->count; i++)
        error_clear(&reviews->items[i].error);
    free(reviews->items);
}

static void add(struct reviews *reviews, struct review review, const char *verb)
{
    review.verb = verb;
    review.is_optional |= str_eq(verb, "watch");
    ARRAY_PUSH(reviews->items, reviews->count, review);
}

static void add_bookkeeping(struct reviews *reviews, const struct set_settings *set,
                            const char *record_name)
{
    struct review own = {.group = "", .namespace = set_record_namespace(set), .as_self = true};
    own.plural = "secrets";
    add(reviews, own, "create");
    own.name = record_name;
    add(reviews, own, "get");
    add(reviews, own, "patch");
    add(reviews, own, "watch");

    own.name = NULL;
    own.plural = "events";
    own.is_optional = true;
    add(reviews, own, "create");
    if (!set->leader_elect)
        return;
    own = (struct review){.group = "coordination.k8s.io",
                          .plural = "leases",
                          .namespace = own.namespace,
                          .as_self = true};
    add(reviews, own, "create");
    own.name = record_name;
    add(reviews, own, "get");
    add(reviews, own, "update");
}

static void add_members(struct reviews *reviews, const struct discovery *discovery,
                        const struct set_settings *set, const struct order *order)
{
    json_auto_t *seen = json_object();
    for (size_t i = 0; i < order->count; i++) {
        const struct object_id *id = &order->entries[i].id;
        const struct resource *resource = discovery_find(discovery, id->group, NULL, id->kind);
        AUTO_FREE char *key = id_key(&(struct object_id){id->group, id->kind, id->namespace, ""});
        if (!resource || json_at(seen, key))
            continue;
        json_object_set_new(seen, key, json_true());

        /* A tenant's account gets its rights from the first sync, out of the agent's own. */
        const struct review review = {.group = resource->group,
                                      .plural = resource->plural,
                                      .namespace = id->namespace,
                                      .as_self = set->tenant};
        static const char *const verbs[] = {"get", "list", "watch", "create", "patch", "delete"};
        for (size_t verb = 0; verb < ARRAY_LEN(verbs); verb++)
            if (!set->engine.no_prune || !str_eq(verbs[verb], "delete"))
                add(reviews, review, verbs[verb]);
    }
}

static void on_answer(void *context, struct kube_reply *reply)
{
    struct review *review = context;
    json_auto_t *answer = reply->error.kind ? NULL : json_parse(reply->body, reply->len);
    review->allowed = json_is_true(json_at(answer, "status", "allowed"));
    error_move(&review->error, &reply->error);
}

static void submit(struct kube *kube, struct review *review)
{
    json_auto_t *body =
        json_pack("{s:s, s:s, s:{s:{s:s, s:s, s:s, s:s, s:s*}}}", "apiVersion",
                  "authorization.k8s.io/v1", "kind", "SelfSubjectAccessReview", "spec",
                  "resourceAttributes", "verb", review->verb, "group", review->group, "resource",
                  review->plural, "namespace", review->namespace, "name", review->name);
    const struct kube_request request = {
        .method = "POST",
        .path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
        .body = body,
        .as_self = review->as_self,
    };
    kube_submit(kube, &request, on_answer, review);
}

static void list_denied(const struct reviews *reviews, bool optional, struct strings *lines)
{
    json_auto_t *verbs_by_place = json_object();
    for (size_t i = 0; i < reviews->count; i++) {
        const struct review *review = &reviews->items[i];
        if (review->allowed || review->is_optional != optional)
            continue;
        AUTO_FREE char *place =
            xasprintf("%s%s%s%s%s", review->plural, *review->group ? "." : "", review->group,
                      *review->namespace ? " in " : "", review->namespace);
        const char *verbs = json_text(verbs_by_place, place);
        json_object_set_new(
            verbs_by_place, place,
            json_sprintf("%s%s%s", str_or(verbs, ""), verbs ? ", " : "", review->verb));
    }
    JSON_EACH_FIELD(verbs_by_place, place)
        strings_push(lines, xasprintf("%s %s", json_string_value(JSON_FIELD_VALUE(place)), place));
}

bool rights_check(struct kube *kube, const struct discovery *discovery,
                  const struct set_settings *set, const char *name, const struct order *order,
                  struct missing_rights *missing, struct error *err)
{
    CLEANUP(reviews_clear) struct reviews reviews = {0};
    AUTO_FREE char *record_name = xasprintf("manifest-sync.%s", name);
    add_bookkeeping(&reviews, set, record_name);
    if (order)
        add_members(&reviews, discovery, set, order);

    for (size_t i = 0; i < reviews.count; i++)
        submit(kube, &reviews.items[i]);
    if (!kube_drain(kube, err))
        return false;
    for (size_t i = 0; i < reviews.count; i++)
        if (reviews.items[i].error.kind)
            return error_move(err, &reviews.items[i].error);
    list_denied(&reviews, false, &missing->needed);
    list_denied(&reviews, true, &missing->useful);
    return true;
}

void missing_rights_clear(struct missing_rights *missing)
{
    strings_clear(&missing->needed);
    strings_clear(&missing->useful);
}
