/* Whether a live object works, by the kstatus conventions. */
#pragma once

#include "manifests/id.h"

/* From best to worst. */
enum health {
    HEALTH_HEALTHY,
    HEALTH_PROGRESSING,
    HEALTH_UNHEALTHY, /* waiting will not help */
};

/* Appends to `reason` why the object is not healthy. */
enum health health_assess(const struct object_id *id, const json_t *live, struct buf *reason);
/* "healthy", "progressing" or "unhealthy". */
const char *health_word(enum health health);

/* Borrows the condition of that type from the status, or returns NULL. */
const json_t *health_condition(const json_t *live, const char *type);

/* Appends what keeps a Pod from running, such as ImagePullBackOff, and `in_full` its message too.
 * False when nothing does. */
bool health_pod_trouble(const json_t *pod, bool in_full, struct buf *reason);
/* False for a Pod with the images of an earlier template, which may have been a secret one. */
bool health_pod_is_current(const json_t *pod, const json_t *workload);
/* The label selector of a workload's Pods, not yet escaped, or NULL. The caller frees it. */
char *health_pod_selector(const json_t *workload);
