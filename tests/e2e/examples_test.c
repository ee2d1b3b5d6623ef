/* The sample repository and the in-cluster Deployment of examples/. */
#include "tests/support/e2e.h"

E2E(examples, the_sample_repository_syncs_and_settles)
{
    repo_copy("repo", project_path("examples/repository"));
    repo_remove("repo", "shop/namespace.yaml");
    repo_commit("repo", "Open the shop");
    assert_exit(agent_on_set("sync", "--path", "shop", "--force-namespace", cluster.name), 0);
    cr_assert_not_null(kubectl_get("deployment/web"));

    size_t mark = audit_mark();
    assert_exit(agent_on_set("sync", "--path", "shop", "--force-namespace", cluster.name), 0);
    cr_assert_str_eq(audit_summary(audit_writes(mark)), "");
}

static json_t *in_cluster_object(const char *kind)
{
    json_t *objects = result_json(
        agent("render", "-o", "json", project_path("examples/in-cluster/manifest-sync.yaml")));
    JSON_EACH_ITEM(objects, object)
        if (str_eq(json_text(object, "kind"), kind))
            return object;
    return NULL;
}

E2E(examples, the_deployment_is_a_restricted_pod)
{
    json_t *deployment = in_cluster_object("Deployment");
    json_set_text(json_at(deployment, "metadata"), "namespace", cluster.name);
    kubectl("label", "namespace", cluster.name, "pod-security.kubernetes.io/warn=restricted");

    kubectl_input(keep(json_canonical(deployment)), "create", "--dry-run=server",
                  "--warnings-as-errors", "-f", "-");
}

E2E(examples, the_settings_of_the_deployment_sync)
{
    const char *settings = json_text(in_cluster_object("ConfigMap"), "data", "config.yaml");
    repo_write("repo", "shop/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    repo_commit("repo", "Add a");
    const char *address = fmt("127.0.0.1:%d", free_port());

    agent_start("run", "--config", sandbox_write("config.yaml", settings), "--repo",
                repo_path("repo"), "--listen", address, "--namespace", cluster.name,
                "--record-namespace", cluster.name);
    WAIT_UNTIL(api_get("v1/configmaps/a"));
    WAIT_UNTIL(run("curl", "--fail", fmt("http://%s/readyz", address)).code == 0);
}
