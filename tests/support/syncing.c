#include "tests/support/syncing.h"

#include "manifests/support/digest.h"

const char *commit_app(const char *yaml)
{
    repo_write("repo", "app.yaml", yaml);
    return repo_commit("repo", "Change the app");
}

json_t *first_report(struct result result)
{
    json_t *output = result_json(result);
    return json_is_array(output) ? json_array_get(output, 0) : output;
}

json_t *line_of(const json_t *report, const char *object)
{
    JSON_EACH_ITEM(json_at(report, "objects"), line)
        if (str_eq(fmt("%s/%s", json_text(line, "kind"), json_text(line, "name")), object))
            return line;
    cr_assert_fail("no line for %s in %s", object, (char *)keep(json_canonical(report)));
    return NULL;
}

void assert_settled(void)
{
    size_t mark = audit_mark();
    run_ok("rm", "-rf", sandbox_path("state"));
    json_t *report = report_of(0, "sync");
    cr_assert_str_eq(audit_summary(audit_all_writes(mark)), "", "a settled set was written: %s%s",
                     audit_summary(audit_all_writes(mark)), (char *)keep(json_canonical(report)));
}

const char *map_yaml(const char *name, const char *data)
{
    return fmt("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s}}\n---\n", name,
               data);
}

const char *deployment_yaml(const char *name, const char *image, const char *metadata,
                            const char *spec)
{
    return fmt("apiVersion: apps/v1\n"
               "kind: Deployment\n"
               "metadata: {%s name: %s}\n"
               "spec: {%s selector: {matchLabels: {app: %s}},\n"
               "  template: {metadata: {labels: {app: %s}},\n"
               "    spec: {containers: [{name: main, image: \"%s\"}]}}}\n"
               "---\n",
               metadata, name, spec, name, name, image);
}

const char *uid_of(const char *path)
{
    const char *uid = json_text(api_get(path), "metadata", "uid");
    cr_assert_not_null(uid, "%s does not exist", path);
    return uid;
}

json_t *record_state(void)
{
    json_t *secret =
        api_get(fmt("/api/v1/namespaces/kube-system/secrets/manifest-sync.%s", cluster.name));
    const char *encoded = str_or(json_text(secret, "data", "state"), "");
    CLEANUP(buf_clear) struct buf text = BUF_INIT;
    cr_assert(base64_decode(&text, encoded, strlen(encoded)));
    return keep_json(json_parse(text.data, text.len));
}
