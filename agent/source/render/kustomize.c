#include "agent/source/render/kustomize.h"

#include <string.h>

#include "manifests/yaml.h"

enum {
    LIMIT_BASE_DEPTH = 100
};

static const char *const markers[] = {"kustomization.yaml", "kustomization.yml", "Kustomization"};

/* What a field's text names. */
enum role {
    ROLE_RESOURCE, /* a file or a base */
    ROLE_PLUGIN,   /* the same or inline YAML, which configures a built-in plugin */
    ROLE_PATCH,    /* a file or inline YAML */
    ROLE_YAML,
    ROLE_DATA, /* a generator's file, perhaps after "KEY=" */
};

/* Every field from which kustomize loads something. One that is missing here cannot be used, since
 * its file is not copied. */
struct field {
    const char *key, *inner;
    enum role role;
    unsigned flags;
};

static const struct field kustomization_fields[] = {
    {"resources", NULL, ROLE_RESOURCE, INPUT_TEXT},
    {"bases", NULL, ROLE_RESOURCE, INPUT_TEXT},
    {"components", NULL, ROLE_RESOURCE, INPUT_TEXT},
    {"generators", NULL, ROLE_PLUGIN, INPUT_TEXT},
    {"transformers", NULL, ROLE_PLUGIN, INPUT_TEXT},
    {"validators", NULL, ROLE_PLUGIN, INPUT_TEXT},
    {"patchesStrategicMerge", NULL, ROLE_PATCH, INPUT_TEXT},
    {"patches", "path", ROLE_YAML, INPUT_TEXT},
    {"patchesJson6902", "path", ROLE_YAML, INPUT_TEXT},
    {"replacements", "path", ROLE_YAML, INPUT_TEXT},
    {"openapi", "path", ROLE_YAML, INPUT_TEXT},
    {"crds", NULL, ROLE_YAML, INPUT_TEXT},
    {"configurations", NULL, ROLE_YAML, INPUT_TEXT},
    {"configMapGenerator", "files", ROLE_DATA, 0},
    {"configMapGenerator", "envs", ROLE_DATA, INPUT_TEXT},
    {"configMapGenerator", "env", ROLE_DATA, INPUT_TEXT},
    {"secretGenerator", "files", ROLE_DATA, INPUT_SECRET},
    {"secretGenerator", "envs", ROLE_DATA, INPUT_SECRET | INPUT_TEXT},
    {"secretGenerator", "env", ROLE_DATA, INPUT_SECRET | INPUT_TEXT},
    {0},
};

static const struct field plugin_fields[] = {
    {"path", NULL, ROLE_YAML, INPUT_TEXT},
    {"paths", NULL, ROLE_PATCH, INPUT_TEXT},
    {"targetFilePath", NULL, ROLE_YAML, INPUT_TEXT},
    {"replacements", "path", ROLE_YAML, INPUT_TEXT},
    {"files", NULL, ROLE_DATA, INPUT_SECRET},
    {"envs", NULL, ROLE_DATA, INPUT_SECRET | INPUT_TEXT},
    {"env", NULL, ROLE_DATA, INPUT_SECRET | INPUT_TEXT},
    {0},
};

struct scan {
    struct unit *unit;
    const struct spot *folder; /* where paths start */
    /* Set when this kustomization's resources configure plugins for the one in that folder. */
    const struct spot *plugin_folder;
    const struct scan *outer;
    int depth;
};

static bool scan_fields(const struct scan *scan, const json_t *document, const struct field *fields,
                        struct error *err);
static bool scan_kustomization(const struct scan *scan, struct error *err);

const char *kustomize_marker(const struct entries *folder)
{
    for (size_t i = 0; i < ARRAY_LEN(markers); i++) {
        const struct tree_entry *entry = entries_find(folder, markers[i]);
        if (entry && entry->type != TREE_FOLDER)
            return markers[i];
    }
    return NULL;
}

static bool is_remote(const char *text, enum role role)
{
    if (strstr(text, "://"))
        return true;
    if (role != ROLE_RESOURCE && role != ROLE_PLUGIN)
        return false;
    const char *at = text + strcspn(text, "@/");
    return strncasecmp(text, "git::", strlen("git::")) == 0 ||
           strncasecmp(text, "github.com", strlen("github.com")) == 0 ||
           (*at == '@' && strpbrk(at, ":/"));
}

static bool admit_remote(struct unit *unit, const char *url, struct error *err)
{
    /* A password or a token may stand before the host or in the query. */
    const char *at = strrchr(url, '@');
    const char *place = at ? at + 1 : url;
    int len = (int)strcspn(place, "?");
    if (!unit->options->allow_remote_bases)
        return error_set(err, ERROR_INPUT, "%.*s is remote: allow that with --allow-remote-bases",
                         len, place);
    if (strcasestr(url, "file://"))
        return error_set(err, ERROR_INPUT, "%.*s lies outside the repository", len, place);
    unit->needs_network = true;
    return true;
}

static bool scan_plugins(const struct scan *scan, const struct spot *folder,
                         const json_t *documents, struct error *err)
{
    const struct scan plugin = {scan->unit, folder, NULL, scan, scan->depth + 1};
    JSON_EACH_ITEM(documents, document)
        if (!scan_fields(&plugin, document, plugin_fields, err))
            return false;
    return true;
}

static bool scan_inline(const struct scan *scan, const char *text, enum role role,
                        struct error *err)
{
    CLEANUP(yaml_file_clear) struct yaml_file yaml = {0};
    return role == ROLE_PATCH || (yaml_read("inline text", text, strlen(text), 0, &yaml, err) &&
                                  scan_plugins(scan, scan->folder, yaml.documents, err));
}

static bool scan_reference(const struct scan *scan, const char *text, const struct field *field,
                           struct error *err)
{
    enum role role = field->role;
    if ((role == ROLE_PATCH || role == ROLE_PLUGIN) && (strchr(text, '\n') || text[0] == '{'))
        return scan_inline(scan, text, role, err);
    if (role == ROLE_DATA && strchr(text, '='))
        text = strchr(text, '=') + 1;
    if (is_remote(text, role))
        return admit_remote(scan->unit, text, err);

    CLEANUP(spot_clear) struct spot spot = {0};
    if (!unit_locate(scan->unit, scan->folder, text, &spot, err))
        return false;
    const struct spot *plugin_folder = role == ROLE_RESOURCE ? scan->plugin_folder : NULL;
    if (role == ROLE_PLUGIN)
        plugin_folder = scan->folder;
    if (spot.entry.type == TREE_FOLDER && (role == ROLE_RESOURCE || role == ROLE_PLUGIN)) {
        const struct scan base = {scan->unit, &spot, plugin_folder, scan, scan->depth + 1};
        return scan_kustomization(&base, err);
    }
    if (!plugin_folder)
        return unit_add(scan->unit, &spot, field->flags, err);
    json_auto_t *documents = NULL;
    return unit_add_yaml(scan->unit, &spot, &documents, err) &&
           scan_plugins(scan, plugin_folder, documents, err);
}

/* Scans the texts under `key` and then `inner`. kustomize reads keys in any letter case. */
static bool scan_value(const struct scan *scan, const json_t *value, const char *key,
                       const char *inner, const struct field *field, struct error *err)
{
    JSON_EACH_ITEM(value, item)
        if (!scan_value(scan, item, key, inner, field, err))
            return false;
    if (!key)
        return str_empty(json_string_value(value)) ||
               scan_reference(scan, json_string_value(value), field, err);
    JSON_EACH_FIELD(value, name)
        if (strcasecmp(name, key) == 0 &&
            !scan_value(scan, JSON_FIELD_VALUE(name), inner, NULL, field, err))
            return false;
    return true;
}

static bool scan_fields(const struct scan *scan, const json_t *document, const struct field *fields,
                        struct error *err)
{
    for (const struct field *field = fields; field->key; field++)
        if (!scan_value(scan, document, field->key, field->inner, field, err))
            return error_wrap(err, "%s", field->key);
    return true;
}

static bool find_kustomization(const struct scan *scan, struct spot *out_file, struct error *err)
{
    const struct repository *repository = scan->unit->repository;
    const char *name = path_shown(repository, scan->folder->real);
    for (const struct scan *outer = scan->outer; outer; outer = outer->outer)
        if (str_eq(outer->folder->real, scan->folder->real))
            return error_set(err, ERROR_INPUT, "%s includes itself", name);
    if (scan->depth > LIMIT_BASE_DEPTH)
        return error_set(err, ERROR_INPUT, "more than %d levels of bases, the limit",
                         LIMIT_BASE_DEPTH);

    CLEANUP(entries_clear) struct entries listing = {0};
    if (!entries_read(repository->tree, scan->folder->real, &listing, err))
        return false;
    size_t found = 0;
    for (size_t i = 0; i < ARRAY_LEN(markers); i++)
        found += entries_find(&listing, markers[i]) != NULL;
    if (found > 1 || !kustomize_marker(&listing))
        return error_set(err, ERROR_INPUT, "%s holds %s kustomization file", name,
                         found > 1 ? "more than one" : "no");
    return unit_locate(scan->unit, scan->folder, kustomize_marker(&listing), out_file, err);
}

static bool scan_kustomization(const struct scan *scan, struct error *err)
{
    struct unit *unit = scan->unit;
    CLEANUP(spot_clear) struct spot file = {0};
    json_auto_t *documents = NULL;
    if (!find_kustomization(scan, &file, err) || !unit_add_yaml(unit, &file, &documents, err))
        return false;

    const char *name = path_shown(unit->repository, file.real);
    const json_t *kustomization = json_array_get(documents, 0);
    if (!documents)
        return error_set(err, ERROR_INPUT, "%s: a kustomization itself cannot be encrypted", name);
    if (json_array_size(json_at(kustomization, "helmCharts")))
        return error_set(err, ERROR_INPUT,
                         "%s: helmCharts is not supported: give the chart a folder of its own",
                         name);
    if (!scan->outer)
        unit->cannot_stand_alone = str_eq(json_text(kustomization, "kind"), "Component");
    return scan_fields(scan, kustomization, kustomization_fields, err) ||
           error_wrap(err, "%s", name);
}

bool kustomize_gather(struct unit *unit, struct error *err)
{
    CLEANUP(spot_clear) struct spot home = unit_home(unit);
    return scan_kustomization(&(struct scan){.unit = unit, .folder = &home}, err);
}

bool kustomize_build(struct unit *unit, struct snapshot *into, struct error *err)
{
    /* Plugins, functions and Helm are off unless asked for, and files stay below their base. */
    static const char *const standalone[] = {"kustomize", "build", ".", NULL};
    static const char *const built_in[] = {"kubectl", "kustomize", ".", NULL};
    const char *const *argv = process_is_installed("kustomize") ? standalone : built_in;
    if (!process_is_installed(argv[0]))
        return error_set(err, ERROR_NOT_FOUND,
                         "%s needs kustomize or kubectl, and neither is installed in PATH",
                         unit->file);
    CLEANUP(buf_clear) struct buf output = BUF_INIT;
    if (!unit_run(unit, argv, &output, err))
        return false;

    /* One document at a time, since a line of the output would mean nothing to anybody. */
    for (const char *rest = buf_text(&output); *rest;) {
        size_t len = unit_document_len(rest);
        if (!unit_parse(unit, unit->file, rest, len, into, err))
            return false;
        rest += len;
    }
    return true;
}
