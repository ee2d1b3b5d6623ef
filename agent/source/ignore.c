#include "agent/source/ignore.h"

#include <fnmatch.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "agent/source/path.h"
#include "manifests/support/str.h"
#include "manifests/yaml.h"

struct ignore_rule {
    struct strings names; /* a pattern for each name of the path; "**" stands for any number */
    bool negated, folders_only;
};

static void split_names(const char *path, struct strings *names)
{
    for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
        size_t len = strcspn(path, "/");
        strings_push(names, xstrndup(path, len));
        path += len;
    }
}

static void trim_end(char *line)
{
    size_t len = strlen(line);
    while (len && strchr(" \t", line[len - 1]) && (len < 2 || line[len - 2] != '\\'))
        line[--len] = '\0';
}

static void add_rule(struct ignore *ignore, char *line)
{
    trim_end(line);
    if (line[0] == '#')
        return;
    struct ignore_rule rule = {.negated = line[0] == '!', .folders_only = str_ends(line, "/")};
    if (rule.negated)
        line++;
    if (!line[strspn(line, "/")])
        return;

    const char *slash = strchr(line, '/');
    if (!slash || !slash[1])
        strings_add(&rule.names, "**");
    split_names(line, &rule.names);
    /* A final "**" is everything inside a folder, but not the folder itself. */
    if (str_eq(rule.names.items[rule.names.count - 1], "**"))
        strings_add(&rule.names, "*");
    ARRAY_PUSH(ignore->rules, ignore->count, rule);
}

bool ignore_parse(const struct ignore *outer, const char *folder, const char *bytes, size_t len,
                  struct ignore *out_ignore, struct error *err)
{
    CLEANUP(buf_clear) struct buf text = BUF_INIT;
    if (!yaml_decode_text(bytes, len, &text, err))
        return false;
    if (strlen(buf_text(&text)) != text.len)
        return error_set(err, ERROR_INPUT, "holds a NUL byte: save it as UTF-8 text");

    AUTO_FREE char *all = xasprintf("%s/%s/%s", outer ? outer->stamp.hex : "", folder,
                                    digest_sha1(buf_text(&text), text.len).hex);
    *out_ignore = (struct ignore){outer, xstrdup(folder), .stamp = digest_sha1(all, strlen(all))};
    for (char *rest = text.data; rest;)
        add_rule(out_ignore, strsep(&rest, "\r\n"));
    return true;
}

/* Returns only to the latest "**", which is enough and keeps the cost quadratic. */
static bool names_match(const struct strings *patterns, const struct strings *names)
{
    size_t pattern = 0;
    size_t name = 0;
    size_t retry_pattern = SIZE_MAX;
    size_t retry_name = 0;
    while (name < names->count) {
        const char *wanted = pattern < patterns->count ? patterns->items[pattern] : NULL;
        if (str_eq(wanted, "**")) {
            retry_pattern = ++pattern;
            retry_name = name;
        } else if (wanted && fnmatch(wanted, names->items[name], 0) == 0) {
            pattern++;
            name++;
        } else if (retry_pattern != SIZE_MAX) {
            pattern = retry_pattern;
            name = ++retry_name;
        } else {
            return false;
        }
    }
    return pattern == patterns->count;
}

bool ignore_matches(const struct ignore *ignore, const char *path, bool is_folder)
{
    for (; ignore; ignore = ignore->outer) {
        CLEANUP(strings_clear) struct strings names = {0};
        split_names(str_or(path_below(path, ignore->folder), ""), &names);
        for (size_t i = ignore->count; i-- > 0;) {
            const struct ignore_rule *rule = &ignore->rules[i];
            if ((is_folder || !rule->folders_only) && names_match(&rule->names, &names))
                return !rule->negated;
        }
    }
    return false;
}

void ignore_clear(struct ignore *ignore)
{
    for (size_t i = 0; i < ignore->count; i++)
        strings_clear(&ignore->rules[i].names);
    free(ignore->rules);
    free(ignore->folder);
    *ignore = (struct ignore){0};
}
