#include "sync/plan/step.h"

#include <stdlib.h>

long long step_target(const struct object_id *id, const json_t *live)
{
    const char *target = json_text(live, "metadata", "annotations", ANNOTATION_STEP_TARGET);
    if (!target)
        return -1;
    if (!id_is(id, "apps", "StatefulSet"))
        return strtoll(target, NULL, 10);
    return json_int(live, "spec", "replicas") -
           json_int(live, "spec", "updateStrategy", "rollingUpdate", "partition");
}

long long step_after(const struct policy *policy, long long replicas, long long from)
{
    long long size = policy->rollout_step;
    if (policy->rollout_step_is_percent)
        size = (replicas * size + 99) / 100;
    return size > 0 && from + size < replicas ? from + size : replicas;
}

json_t *step_patch(const struct object_id *id, long long replicas, long long target)
{
    bool last = target >= replicas;
    json_t *patch = json_object();
    json_object_set_new(json_ensure(patch, "metadata", "annotations"), ANNOTATION_STEP_TARGET,
                        last ? json_null() : json_sprintf("%lld", target));
    if (id_is(id, "apps", "StatefulSet"))
        json_object_set_new(json_ensure(patch, "spec", "updateStrategy", "rollingUpdate"),
                            "partition", json_integer(last ? 0 : replicas - target));
    else
        json_object_set_new(json_ensure(patch, "spec"), "paused", json_null());
    return patch;
}

bool step_is_due(const struct object_id *id, const json_t *live)
{
    if (!id_is(id, "apps", "Deployment") || json_is_true(json_at(live, "spec", "paused")))
        return false;
    long long target = step_target(id, live);
    long long updated = json_int(live, "status", "updatedReplicas");
    bool counted =
        json_int(live, "status", "observedGeneration") >= json_int(live, "metadata", "generation");
    /* With no old Pod left there is nothing to hold back. */
    return target >= 0 && counted && updated >= target &&
           updated < json_int(live, "status", "replicas");
}
