/* Finds the files of a chart. helm.c runs helm on them. */
#include "agent/source/render/helm.h"

#include <stdlib.h>
#include <string.h>

#define CHART_FILE "Chart.yaml"
#define LOCAL_SCHEME "file://"

static bool add_chart(struct unit *unit, const struct spot *folder, json_t **out_chart,
                      struct error *err);

const char *helm_marker(const struct entries *folder)
{
    const struct tree_entry *entry = entries_find(folder, CHART_FILE);
    return entry && entry->type != TREE_FOLDER ? CHART_FILE : NULL;
}

static unsigned flags_of(const struct spot *file)
{
    if (str_eq(path_name(file->copy), "values.yaml"))
        return INPUT_TEXT;
    return INPUT_OPTIONAL;
}

static bool add_folder(struct unit *unit, const struct spot *folder, struct error *err)
{
    CLEANUP(entries_clear) struct entries listing = {0};
    if (!entries_read(unit->repository->tree, folder->real, &listing, err))
        return false;
    for (size_t i = 0; i < listing.count; i++) {
        CLEANUP(spot_clear) struct spot spot = {0};
        if (str_eq(listing.items[i].name, ".git"))
            continue;
        if (!unit_locate(unit, folder, listing.items[i].name, &spot, err))
            return false;
        if (spot.entry.type == TREE_FOLDER ? !add_folder(unit, &spot, err)
                                           : !unit_add(unit, &spot, flags_of(&spot), err))
            return false;
    }
    return true;
}

static bool is_vendored(const struct unit *unit, const char *subchart)
{
    MAP_EACH(&unit->inputs, input) {
        if (!str_starts(input->key, subchart))
            continue;
        const char *rest = input->key + strlen(subchart);
        if (*rest == '/' || (*rest == '-' && str_ends(rest, ".tgz")))
            return true;
    }
    return false;
}

/* Puts a chart of the same repository where `helm dependency build` would. */
static bool add_local_dependency(struct unit *unit, const struct spot *folder, const char *path,
                                 const char *subchart, struct error *err)
{
    CLEANUP(spot_clear) struct spot spot = {0};
    json_auto_t *chart = NULL;
    if (!unit_locate(unit, folder, path, &spot, err))
        return false;
    /* To fetch one dependency, helm collects them all again from where Chart.yaml says. */
    if (unit->options->allow_remote_bases && !add_folder(unit, &spot, err))
        return false;
    str_replace(&spot.copy, subchart);
    return add_chart(unit, &spot, &chart, err);
}

static bool add_dependency(struct unit *unit, const struct spot *folder, const json_t *dependency,
                           struct error *err)
{
    const char *name = str_or(json_text(dependency, "name"), "");
    const char *repository = json_text(dependency, "repository");
    if (!*name || strchr(name, '/') || name[0] == '.')
        return error_set(err, ERROR_INPUT, "\"%s\" is not the name of a chart", name);
    AUTO_FREE char *charts = path_join(folder->copy, "charts");
    AUTO_FREE char *subchart = path_join(charts, name);
    if (str_empty(repository) || is_vendored(unit, subchart))
        return true;
    if (str_starts(repository, LOCAL_SCHEME))
        return add_local_dependency(unit, folder, repository + strlen(LOCAL_SCHEME), subchart, err);
    if (!unit->options->allow_remote_bases)
        return error_set(err, ERROR_INPUT,
                         "%s is not in charts/: commit it there, or have it fetched with "
                         "--allow-remote-bases",
                         name);
    unit->needs_network = true;
    return true;
}

static bool add_chart(struct unit *unit, const struct spot *folder, json_t **out_chart,
                      struct error *err)
{
    CLEANUP(spot_clear) struct spot file = {0};
    json_auto_t *documents = NULL;
    if (!unit_locate(unit, folder, CHART_FILE, &file, err) ||
        !unit_add_yaml(unit, &file, &documents, err) || !add_folder(unit, folder, err))
        return false;
    json_t *chart = json_array_get(documents, 0);
    JSON_EACH_ITEM(json_at(chart, "dependencies"), dependency)
        if (!add_dependency(unit, folder, dependency, err))
            return error_wrap(err, "%s: dependencies", path_shown(unit->repository, file.real));
    *out_chart = json_incref(chart);
    return true;
}

/* Reading the file here gives a fault its line, which helm would not. */
static bool add_values(struct unit *unit, const struct spot *folder, const char *path,
                       struct error *err)
{
    CLEANUP(spot_clear) struct spot file = {0};
    json_auto_t *documents = NULL;
    if (!unit_locate(unit, folder, path, &file, err) ||
        !unit_add_yaml(unit, &file, &documents, err))
        return error_wrap(err, "%s: --values, relative to the chart", unit->file);
    return true;
}

bool helm_gather(struct unit *unit, struct error *err)
{
    CLEANUP(spot_clear) struct spot home = unit_home(unit);
    if (!add_chart(unit, &home, &unit->chart, err))
        return false;
    unit->cannot_stand_alone = str_eq(json_text(unit->chart, "type"), "library");
    const struct strings *values = &unit->options->values_files;
    for (size_t i = 0; i < values->count && !unit->cannot_stand_alone; i++)
        if (!add_values(unit, &home, values->items[i], err))
            return false;
    return true;
}
