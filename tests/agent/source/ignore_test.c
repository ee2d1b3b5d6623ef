#include "tests/support/sources.h"

static const char *const files[] = {
    "a.yaml",      "b c.yaml",       "#d.yaml",         "!e.yaml",     "caf\u00e9.yaml",
    "ci/a.yaml",   "ci/keep.yaml",   "x/a.yaml",        "x/ci/b.yaml", "x/y/z/a.yaml",
    "x/y/ci.yaml", "x/y/test-1.yml", "x/y/test-a.json",
};

static void write_files(void)
{
    for (size_t i = 0; i < ARRAY_LEN(files); i++)
        repo_write("repo", files[i],
                   "{\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \"metadata\": {\"name\": "
                   "\"a\"}}");
}

static const char *sorted_lines(struct strings *lines)
{
    strings_sort(lines);
    const char *text = keep(strings_join(lines, "\n"));
    strings_clear(lines);
    return text;
}

static const char *files_read(struct source *source)
{
    const struct snapshot *snapshot = latest(source);
    struct strings names = {0};
    for (size_t i = 0; i < snapshot->count; i++)
        strings_add(&names, snapshot->objects[i]->file);
    return sorted_lines(&names);
}

Test(syncignore, agrees_with_git)
{
    static const char *const rules[][2] = {
        {"a.yaml", ""},
        {"/a.yaml", ""},
        {"ci", ""},
        {"ci*/", ""},
        {"/ci/\n!ci/keep.yaml", ""},
        {"ci/*\n!ci/keep.yaml", ""},
        {"x/**/a.yaml", ""},
        {"**/ci/*.yaml", ""},
        {"x/**\n!x/a.yaml", ""},
        {"x/*/", ""},
        {"/*\n!/x", ""},
        {"*\n!*/\n!*.yml", ""},
        {"test-[0-9].y?l\ntest-[!0-9].*", ""},
        {"#d.yaml\n\\!e.yaml", ""},
        {"\\#d.yaml\nb c.yaml  \ncaf\u00e9.*", ""},
        {"!\n/\n\nA.YAML", ""},
        {"a.yaml", "!a.yaml"},
        {"", "/a.yaml\ny/z"},
        {"!a.yaml", "a.yaml"},
    };
    write_files();
    struct source *source = open_source(.dir = repo_path("repo"));
    for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
        repo_write("repo", ".syncignore", rules[i][0]);
        repo_write("repo", "x/.syncignore", rules[i][1]);
        const char *by_git =
            repo_git("repo", "-c", "core.quotePath=false", "ls-files", "--others",
                     "--exclude-per-directory=.syncignore", "--exclude=.syncignore");
        cr_assert_str_eq(files_read(source), by_git, "rules %zu gave:\n%s\ngit:\n%s", i,
                         files_read(source), by_git);
    }
}

Test(syncignore, reads_a_file_saved_on_windows)
{
    static const char utf8[] = "\xef\xbb\xbf"
                               "a.yaml\r\nb.yaml\r\n";
    static const char utf16[] = "\xff\xfe"
                                "a\0*\0\r\0\n\0b\0*\0";
    sandbox_write("tree/a.yaml", config_map("a"));
    sandbox_write("tree/b.yaml", config_map("b"));
    sandbox_write("tree/c.yaml", config_map("c"));
    struct source *source = open_source(.dir = sandbox_path("tree"));

    sandbox_write("tree/.syncignore", utf8);
    cr_assert_str_eq(files_read(source), "c.yaml");
    sandbox_write_bytes("tree/.syncignore", utf16, sizeof(utf16) - 1);
    cr_assert_str_eq(files_read(source), "c.yaml");
}

Test(syncignore, applies_from_above_the_path_also_to_an_unchanged_folder)
{
    repo_write("repo", "apps/shop/a.yaml", config_map("a"));
    repo_write("repo", "apps/shop/b.yaml", config_map("b"));
    repo_commit("repo", "Add two");
    struct source *source = open_source(.git.repo = repo_path("repo"), .path = "apps/shop");
    cr_assert_eq(latest(source)->count, 2);

    repo_write("repo", ".syncignore", "/apps/shop/a.yaml\n");
    repo_commit("repo", "Ignore one");
    cr_assert_str_eq(files_read(source), "apps/shop/b.yaml");
}
