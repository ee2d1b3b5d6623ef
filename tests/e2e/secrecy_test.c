/* A marker stands in every secret value and every credential. Whatever the agent prints, stores or
 * sends, other than the objects themselves, is searched for it. */
#include <stdlib.h>

#include "tests/support/git_http.h"
#include "tests/support/service.h"
#include "tests/support/sources.h"

#define MARKER "zq7marker4kx"
#define SECRET(name) "apiVersion: v1\nkind: Secret\nmetadata: {name: " name "}\n"
#define VALUES "^(data|stringData|spec)$"

static struct strings forbidden;
static struct git_http *server;

/* Also in base64, which has three spellings, by where in a value the text starts. */
static void forbid(const char *text)
{
    strings_add(&forbidden, text);
    for (size_t skip = 0; skip < 3; skip++) {
        struct buf encoded = BUF_INIT;
        base64_encode(&encoded, text + skip, (strlen(text) - skip) / 3 * 3);
        strings_push(&forbidden, buf_take(&encoded));
    }
}

static const char *clean(const char *what, const char *text)
{
    for (size_t i = 0; i < forbidden.count; i++)
        cr_expect_null(strstr(text, forbidden.items[i]), "%s holds %s:\n%s", what,
                       forbidden.items[i], text);
    return text;
}

static void clean_json(const char *what, const json_t *value)
{
    cr_assert_not_null(value, "%s is missing", what);
    clean(what, keep(json_canonical(value)));
}

/* Runs a command on the set, and returns all that it printed. */
#define says(code, ...) says_args(code, ARGS(__VA_ARGS__))
static const char *says_args(int code, const char *const *args)
{
    const char *const *argv = args_join(ARGS(agent_program()), args);
    struct result result =
        assert_exit(run_with(.argv = args_join(argv, ARGS("--config", "config.yaml"))), code);
    return clean(result.command, fmt("%s%s", result.out, result.err));
}

static void write_settings(const char *url, const char *more)
{
    sandbox_write("config.yaml",
                  fmt("state-dir: state\nsets:\n- {name: %s, namespace: %s, repo: '%s', interval: "
                      "1h, git-ca-file: '%s', git-cert-file: '%s', git-key-file: '%s', "
                      "sops-age-key-file: key, var: {PIN: " MARKER "-var}%s}\n",
                      cluster.name, cluster.name, url, git_http_ca(), git_http_ca(), git_http_key(),
                      more));
}

static const char *url_with(const char *credentials)
{
    return fmt("https://%s@%s", credentials, git_http_url(server, "repo") + strlen("https://"));
}

static void write_values(const char *version)
{
    repo_write("repo", "plain.yaml",
               fmt(SECRET("plain") "stringData: {a: " MARKER "-%s, b: '${PIN}'}\n", version));
    sops_write("repo/closed/all.yaml", "key", VALUES,
               fmt(SECRET("closed") "stringData: {a: " MARKER "-%s}\n---\n%sdata: {value: " MARKER
                                    "-%s}\n",
                   version, config_map("decrypted"), version));
}

static void set_up(void)
{
    forbid(MARKER);
    forbid(cluster.token);
    forbid(fmt("%.58s", strstr(sandbox_read(age_key("key")), "KEY-1") + strlen("KEY-1")));
    forbid(fmt("%.20s", strchr(sandbox_read(git_http_key()), '\n') + 66));
    server = git_http_start(GIT_HTTP_MUTUAL);
    git_http_require(server, "deploy:" MARKER "-git");
    write_settings(url_with("deploy:" MARKER "-git"), "");
    write_values("one");
}

static void edit_by_hand(void)
{
    api_patch("v1/secrets/plain?fieldManager=kubectl-edit",
              "{\"stringData\": {\"a\": \"" MARKER "-hand\", \"more\": \"" MARKER "-more\"}}");
    edit_live_value("decrypted", MARKER "-hand");
}

/* The server quotes each of these values as it refuses them. */
static void commit_refused_objects(void)
{
    repo_write("repo", "refused.yaml", SECRET("refused") "immutable: " MARKER "\n");
    sops_write("repo/closed/refused.yaml", "key", VALUES,
               "apiVersion: v1\nkind: Service\nmetadata: {name: refused}\n"
               "spec: {type: " MARKER ", ports: [{port: 80}]}\n");
    repo_commit("repo", "Add what the server refuses");
}

static void check_traces(void)
{
    static const char *const lists[] = {"v1/secrets", "v1/configmaps", "apps/v1/deployments"};
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        const json_t *items = json_at(api_get(lists[i]), "items");
        JSON_EACH_ITEM(items, item)
            clean_json("an object's metadata", json_at(item, "metadata"));
    }
    clean_json("the record", api_get(fmt("/api/v1/namespaces/kube-system/secrets/manifest-sync.%s",
                                         cluster.name)));
    clean_json("the Events", api_get("/api/v1/events"));
    const json_t *requests = audit_requests(0);
    JSON_EACH_ITEM(requests, request)
        clean("a request's URL", json_text(request, "requestURI"));
    const char *patterns = sandbox_write("patterns", keep(strings_join(&forbidden, "\n")));
    assert_exit(run("grep", "-rlF", "-D", "skip", "-f", patterns, "state", getenv("TMPDIR")), 1);
}

E2E(secrecy, no_command_shows_a_secret)
{
    set_up();
    sops_write("repo/closed/overlay/app.env", "key", ".", "PIN=" MARKER "-env\n");
    repo_write("repo", "closed/overlay/kustomization.yaml",
               "configMapGenerator: [{name: generated, envs: [app.env]}]\n");
    repo_commit("repo", "Add secrets");
    /* kubectl keeps a copy of the values in an annotation, which adoption has to deal with. */
    kubectl_input(SECRET("plain") "stringData: {a: " MARKER "-old}\n", "apply", "-f", "-");

    assert_contains(says(0, "render", "--path", "closed"), "name: decrypted");
    assert_contains(says(1, "diff"), "decrypted");
    says(0, "sync");
    cr_assert_str_eq(live_value("decrypted"), MARKER "-one");
    says(0, "check");

    edit_by_hand();
    assert_contains(says(1, "diff"), "kubectl-edit");
    says(1, "diff", "-o", "json");
    says(1, "status", "-o", "json");
    says(0, "sync", "-o", "json");

    write_values("two");
    repo_remove("repo", "closed/overlay");
    commit_refused_objects();
    assert_contains(says(2, "diff", "-o", "markdown"), "refused");
    assert_contains(says(1, "sync"), "closed/refused.yaml");
    assert_contains(says(1, "status"), "closed/refused.yaml");
    check_traces();

    repo_remove("repo", "closed");
    repo_remove("repo", "refused.yaml");
    repo_commit("repo", "Remove what was decrypted");
    assert_contains(says(1, "diff"), "decrypted");
    says(0, "delete", "--yes");
}

static void sync_workload(const char *version)
{
    sops_write("repo/web.yaml", "key", "^env$",
               fmt("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n"
                   "  selector: {matchLabels: {app: web}}\n  template:\n"
                   "    metadata: {labels: {app: web}}\n    spec:\n      containers:\n"
                   "      - {name: web, image: 'web:1', env: [{name: PIN, value: " MARKER
                   "-%s}]}\n",
                   version));
    repo_commit("repo", "Change a decrypted workload");
    says(0, "sync");
}

E2E(secrecy, no_view_of_the_cluster_shows_a_secret)
{
    set_up();
    sync_workload("one");
    WAIT_UNTIL(json_array_size(json_at(api_get("v1/pods"), "items")) == 1);
    sync_workload("two");
    WAIT_UNTIL(json_array_size(json_at(api_get("v1/pods"), "items")) == 2);

    const json_t *pod = json_array_get(json_at(api_get("v1/pods"), "items"), 0);
    says(0, "history", "deploy/web", "-o", "json");
    assert_contains(says(0, "history", "deploy/web", "--diff", "1", "2"), "***");
    says(0, "tree", "deploy/web", "-o", "json");
    says(0, "origin", "show", "deploy/web");
    says(0, "origin", "show", "secret/plain");
    says(0, "export", "secrets");
    says(0, "export", "configmaps");
    says(2, "export", "deploy/web");
    says(2, "export", "secret/plain");
    says(0, "export", "replicasets");
    says(1, "export", fmt("pod/%s", json_text(pod, "metadata", "name")));
    assert_contains(agent("export", "deploy/web", "--show-secrets").out, MARKER);
    check_traces();
}

E2E(secrecy, the_service_shows_and_sends_no_secret)
{
    set_up();
    repo_commit("repo", "Add secrets");
    struct receiver receiver = receiver_open();
    sandbox_write("password", MARKER "-git\n");
    sandbox_write("hook", MARKER "-hook\n");
    sandbox_write("notify", fmt("http://127.0.0.1:%d/" MARKER "-notify\n", receiver.port));
    write_settings(
        url_with("deploy"),
        ", git-password-file: password, webhook-secret-file: hook, notify-url-file: notify");
    struct job *service = agent_start("run", "--config", "config.yaml", "--listen", "127.0.0.1:0",
                                      "--log-format", "json");
    int port = service_port(service);
    clean_json("a report", service_trigger(cluster.name));

    edit_by_hand();
    WAIT_UNTIL(str_eq(live_value("decrypted"), MARKER "-one"));
    clean("a webhook's answer", http_post(port, fmt("/hooks/%s", cluster.name),
                                          "X-Gitlab-Token: " MARKER "-wrong\r\n", "{}"));
    commit_refused_objects();
    assert_contains(says(1, "trigger", "--wait"), "refused");
    const json_t *notification;
    do {
        notification = receiver_take(receiver, 403);
        clean_json("a notification", notification);
    } while (!strstr(keep(json_canonical(notification)), "refused"));

    git_http_require(server, "deploy:rotated");
    clean_json("a report", service_trigger(cluster.name));
    says(1, "status", "-o", "json");
    assert_contains(clean("/metrics", http_get(port, "/metrics")), cluster.name);
    clean("/readyz", http_get(port, "/readyz"));
    WAIT_UNTIL(strstr(api_request("GET", "/api/v1/namespaces/kube-system/events", NULL, NULL).text,
                      cluster.name));
    struct result ended = assert_exit(job_stop(service), 0);
    assert_contains(clean("the log", fmt("%s%s", ended.out, ended.err)), "refused.yaml");
    check_traces();
}

E2E(secrecy, no_complaint_quotes_a_credential_or_a_value)
{
    set_up();
    repo_commit("repo", "Add secrets");
    const char *plugin = sandbox_write(
        "plugin.yaml",
        fmt("current-context: c\ncontexts: [{name: c, context: {cluster: c, user: u}}]\n"
            "clusters: [{name: c, cluster: {server: '%s', certificate-authority: '%s'}}]\n"
            "users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1, "
            "interactiveMode: Never, command: echo, args: ['{\"token\": " MARKER "']}}}]\n",
            cluster.url, cluster.ca_file));
    const char *const flags[][2] = {
        {"--repo", url_with("deploy:" MARKER "-wrong")},
        {"--repo", url_with(MARKER "-token")},
        {"--git-proxy", fmt("http://me:" MARKER "@127.0.0.1:%d", free_port())},
        {"--git-key-file", sandbox_write("bad.pem", MARKER "\n")},
        {"--sops-age-key-file", sandbox_path("bad.pem")},
        {"--sops-env-file", sandbox_path("bad.pem")},
        {"--kubeconfig", cluster_write_kubeconfig("wrong.yaml", cluster.url, MARKER)},
        {"--kubeconfig", sandbox_write("broken.yaml", "users: [{user: {token: *" MARKER "}}]")},
        {"--kubeconfig", plugin},
    };
    for (size_t i = 0; i < ARRAY_LEN(flags); i++)
        says(1, "sync", flags[i][0], flags[i][1]);

    static const char *const broken[] = {
        SECRET("a") "stringData:\n  a: *" MARKER "\n",
        SECRET("a") "stringData:\n  a: !" MARKER "\n  b: !!int " MARKER "\n",
        SECRET("a") "stringData:\n  a: \"" MARKER "\\q\"\n",
        SECRET("a") "stringData:\n  a: x${" MARKER "}\n",
        SECRET("a") "stringData: " MARKER "\n",
        SECRET("a") "data: {a: " MARKER "-!}\n",
        "{\"kind\": \"Secret\", \"data\": {\"a\": " MARKER "}}",
    };
    for (size_t i = 0; i < ARRAY_LEN(broken); i++) {
        sandbox_write("loose/a.yaml", broken[i]);
        assert_contains(says(1, "sync", "--dir", "loose"), "a.yaml");
    }
}
