#include "tests/support/git_source.h"

#include <string.h>

struct git_source *open_git_with(struct git_options options, const struct cancel *cancel)
{
    struct git_options *lasting = keep(xmalloc(sizeof(*lasting)));
    *lasting = options;
    lasting->state_dir = options.state_dir ? options.state_dir : sandbox_path("state");
    struct error err = {0};
    struct git_source *source = NULL;
    cr_assert(git_source_open(lasting, cancel, &source, &err), "%s", err.message);
    return keep(source);
}

const char *polled(struct git_source *source)
{
    struct error err = {0};
    char *commit = NULL;
    return keep(git_source_poll(source, true, &commit, &err) ? commit : err.message);
}

const char *content_at(struct git_source *source, const char *commit, const char *path)
{
    struct error err = {0};
    struct tree *tree = NULL;
    if (!git_source_tree(source, commit, &tree, NULL, NULL, &err))
        return keep(err.message);
    CLEANUP(buf_clear) struct buf content = BUF_INIT;
    bool read = tree->read(tree, path, (size_t)1 << 20, &content, &err);
    tree->close(tree);
    return keep(read ? buf_take(&content) : err.message);
}

const char *commit_text(const char *repo, const char *text)
{
    repo_write(repo, "a", text);
    return repo_commit(repo, text);
}

struct strings state_files(const char *pattern)
{
    char *rest = keep(xstrdup(run_ok("find", sandbox_path("state"), "-name", pattern).out));
    struct strings paths = {0};
    while (!str_empty(rest))
        strings_add(&paths, strsep(&rest, "\n"));
    keep(paths.items);
    return paths;
}
