#include "tests/support/rollouts.h"

#include <ctype.h>

const char *rollout_manifest(const struct web *web)
{
    const char *place = "nodeName: node-a";
    if (str_eq(web->kind, "DaemonSet"))
        place = fmt("nodeSelector: {test: %s}, tolerations: [{operator: Exists}]", cluster.name);
    return fmt("apiVersion: apps/v1\n"
               "kind: %s\n"
               "metadata: {name: web, annotations: {%s}}\n"
               "spec: {%s %s selector: {matchLabels: {app: web}},\n"
               "  template: {metadata: {labels: {app: web}}, spec: {%s,\n"
               "    terminationGracePeriodSeconds: 0,\n"
               "    initContainers: [{name: setup, image: 'setup:1'}],\n"
               "    containers: [{name: main, image: '%s', resources: {limits: {cpu: 0.5}}}]}}}\n"
               "---\n",
               web->kind, str_or(web->annotations, ""), str_or(web->spec, ""),
               web->replicas ? fmt("replicas: %d,", web->replicas) : "", place, web->image);
}

const char *rollout_sync(const char *manifests)
{
    const char *commit = commit_app(manifests);
    assert_exit(agent_on_set("sync"), 0);
    return commit;
}

void rollout_add_node(void)
{
    api_create("/api/v1/nodes",
               fmt("{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {test: %s}}}",
                   cluster.name, cluster.name));
}

json_t *web_live(const char *kind)
{
    char *plural = keep(xasprintf("%ss", kind));
    for (char *letter = plural; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return api_get(fmt("apps/v1/%s/web", plural));
}

bool web_observed(const char *kind)
{
    const json_t *live = web_live(kind);
    return live && json_int(live, "status", "observedGeneration") ==
                       json_int(live, "metadata", "generation");
}

json_t *web_pods(const char *image)
{
    json_t *pods = keep_json(json_array());
    const json_t *all = json_at(api_get("v1/pods?labelSelector=app%3Dweb"), "items");
    JSON_EACH_ITEM(all, pod) {
        const json_t *first = json_array_get(json_at(pod, "spec", "containers"), 0);
        if (!image || str_eq(json_text(first, "image"), image))
            json_array_append(pods, pod);
    }
    return pods;
}

size_t web_pod_count(const char *image)
{
    return json_array_size(web_pods(image));
}

bool web_ready_one(void)
{
    const json_t *pods = web_pods(NULL);
    JSON_EACH_ITEM(pods, pod) {
        if (str_eq(json_text(pod, "status", "phase"), "Running"))
            continue;
        /* The Pod may be gone by now, so the answer does not matter. */
        api_request(
            "PATCH", fmt("v1/pods/%s/status", json_text(pod, "metadata", "name")),
            "application/merge-patch+json",
            "{\"status\": {\"phase\": \"Running\", \"podIP\": \"192.0.2.7\", \"conditions\":"
            " [{\"type\": \"Ready\", \"status\": \"True\","
            " \"lastTransitionTime\": \"2020-01-01T00:00:00Z\"}]}}");
        return true;
    }
    return false;
}

static bool has_settled(const char *kind, const char *image, size_t count)
{
    if (web_ready_one() || !web_observed(kind))
        return false;
    const json_t *status = json_at(web_live(kind), "status");
    json_int_t available =
        json_int(status, "availableReplicas") + json_int(status, "numberAvailable");
    return available == (json_int_t)count && web_pod_count(image) == count &&
           web_pod_count(NULL) == count && !web_ready_one();
}

void web_settle(const char *kind, const char *image, size_t count)
{
    WAIT_UNTIL(has_settled(kind, image, count));
}

struct result web_tend(struct job *job)
{
    WAIT_UNTIL(!web_ready_one() && !job_running(job));
    return job_wait(job);
}
