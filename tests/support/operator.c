#include "tests/support/operator.h"

const char *const *operate_args(const char *const *args)
{
    return args_join(args_join(ARGS(agent_program()), args),
                     ARGS("--name", cluster.name, "--state-dir", sandbox_path("state")));
}

void write_setting(const char *name, const char *value)
{
    repo_write("repo", fmt("%s.yaml", name),
               fmt("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {k: \"%s\"}}\n",
                   name, value));
}

const char *live_setting(const char *name)
{
    return str_or(json_text(api_get(fmt("v1/configmaps/%s", name)), "data", "k"), "absent");
}

void edit_setting(const char *name, const char *value)
{
    api_patch(fmt("v1/configmaps/%s?fieldManager=kubectl-edit", name),
              fmt("{\"data\": {\"k\": \"%s\"}}", value));
}

const char *sync_setting(const char *name, const char *value)
{
    write_setting(name, value);
    const char *commit = repo_commit("repo", fmt("Set %s to %s", name, value));
    assert_exit(agent_on_set("sync"), 0);
    return commit;
}

void write_stuck_deployment(void)
{
    repo_write("repo", "web.yaml",
               "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n"
               "spec:\n  selector: {matchLabels: {app: web}}\n"
               "  template:\n    metadata: {labels: {app: web}}\n"
               "    spec: {containers: [{name: web, image: web}]}\n");
}

void write_claim(void)
{
    repo_write("repo", "data.yaml",
               "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\n"
               "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}\n");
}

bool claim_is_alive(void)
{
    const json_t *claim = api_get("v1/persistentvolumeclaims/data");
    return claim && !json_at(claim, "metadata", "deletionTimestamp");
}
