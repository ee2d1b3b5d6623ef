/* Tenants. A set with a `tenant:` block is synced as a ServiceAccount that is confined to the
 * tenant's namespaces. A companion set, NAME.tenant, is synced before it and deleted after it, with
 * the agent's own rights: it holds the Namespaces, the account, its Roles, quotas and policies. */
#pragma once

#include "agent/settings.h"

#define TENANT_SUFFIX ".tenant"

/* Checks the `tenant:` block, whose scalars are strings. Errors are ERROR_USAGE, without a file. */
bool tenant_check(const json_t *block, struct error *err);
/* Checks that no set's other settings, and no other set, undo a tenant's isolation. */
bool tenant_check_settings(const struct settings *settings, struct error *err);

/* The account to impersonate, for the caller to free: it becomes kube.as. */
char *tenant_user(const json_t *block, const char *set_name);
/* Appends the tenant's namespaces: they become engine.allowed_namespaces, and the first one the
 * default for engine.namespace. */
void tenant_namespaces(const json_t *block, struct strings *into);

/* The companion set's objects. */
bool tenant_snapshot(const json_t *block, const char *set_name, struct snapshot **out_snapshot,
                     struct error *err);

/* The companion set, open. */
struct tenant {
    char *name, *source;
    struct snapshot *snapshot; /* for pass_request.snapshot */
    struct engine_options options;
    struct engine *engine;
};

/* `settings` has a name and a `tenant:` block. It, `kube` and `observer` are borrowed for the
 * tenant's whole life. `kube` may impersonate: the companion does not. */
bool tenant_open(const struct set_settings *settings, struct kube *kube, bool watch,
                 const struct engine_observer *observer, struct tenant **out_tenant,
                 struct error *err);
/* Accepts NULL. */
void tenant_close(struct tenant *tenant);
