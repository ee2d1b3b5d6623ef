/* Asks the cluster, by access reviews, whether a set may do all that it will need to. */
#pragma once

#include "agent/settings.h"
#include "manifests/order.h"
#include "sync/kube/discovery.h"

/* Each line reads like "create, patch deployments.apps in shop". */
struct missing_rights {
    struct strings needed;
    struct strings useful; /* the set syncs without them, but not as well */
};

/* `order` may be NULL, which checks only the agent's own bookkeeping. */
bool rights_check(struct kube *kube, const struct discovery *discovery,
                  const struct set_settings *set, const char *name, const struct order *order,
                  struct missing_rights *missing, struct error *err);
void missing_rights_clear(struct missing_rights *missing);
