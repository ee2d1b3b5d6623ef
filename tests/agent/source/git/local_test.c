#include <string.h>
#include <unistd.h>

#include "tests/support/git_source.h"

static const char *polled_at(const char *ref)
{
    return polled(open_git(.repo = repo_path("repo"), .ref = ref));
}

Test(git_local, follows_commits_and_not_the_working_tree)
{
    const char *first = commit_text("repo", "one");
    struct git_source *source = open_git(.repo = repo_path("repo"));
    cr_assert_str_eq(polled(source), first);

    const char *second = commit_text("repo", "two");
    repo_git("repo", "gc", "--quiet");
    repo_write("repo", "a", "not committed");
    cr_assert_str_eq(polled(source), second);
    cr_assert_str_eq(content_at(source, second, "a"), "two");
    cr_assert_str_eq(content_at(source, fmt("%.7s", first), "a"), "one");
    cr_assert_not(sandbox_has("state"));
}

Test(git_local, takes_a_branch_a_tag_a_commit_or_a_range)
{
    const char *first = commit_text("repo", "one");
    repo_git("repo", "tag", "-a", "-m", "release", "v1.9.0");
    repo_git("repo", "branch", "team/stable");
    const char *second = commit_text("repo", "two");
    repo_git("repo", "tag", "v1.10.0");
    commit_text("repo", "three");
    repo_git("repo", "tag", "v1.11.0-rc.1");

    const char *of_first[] = {"team/stable", "refs/tags/v1.9.0", "~1.9", first, fmt("%.8s", first)};
    for (size_t i = 0; i < ARRAY_LEN(of_first); i++)
        cr_assert_str_eq(polled_at(of_first[i]), first, "%s", polled_at(of_first[i]));
    cr_assert_str_eq(polled_at("1.x"), second);
    assert_contains(polled_at("^2"), "no tag is in the version range \"^2\"");
    assert_contains(polled_at("mian"), "no branch or tag \"mian\"");
    assert_contains(polled_at(repo_git("repo", "rev-parse", "HEAD:a")), "is not a commit");
    repo_git("repo", "tag", "main", first);
    assert_contains(polled_at("main"), "both refs/heads/main and refs/tags/main");
}

Test(git_local, does_not_take_a_deleted_branch_for_a_range)
{
    const char *commit = commit_text("repo", "one");
    repo_git("repo", "tag", "1.0.0");
    repo_git("repo", "branch", "1.x");
    struct git_source *source = open_git(.repo = repo_path("repo"), .ref = "1.x");
    cr_assert_str_eq(polled(source), commit);
    repo_git("repo", "branch", "-D", "1.x");
    assert_contains(polled(source), "no branch or tag \"1.x\"");
}

Test(git_local, reads_bare_shallow_detached_sparse_and_foreign_clones)
{
    const char *old = commit_text("repo", "one");
    const char *commit = commit_text("repo", "two");
    run_ok("git", "clone", "-q", "--bare", "repo", "bare é.git");
    run_ok("git", "clone", "-q", "--depth=1", "--sparse", fmt("file://%s", repo_path("repo")),
           "ci");
    repo_git("ci", "checkout", "-q", "--detach");
    repo_git("ci", "config", "core.repositoryFormatVersion", "1");
    repo_git("repo", "worktree", "add", "-q", "--detach", "../linked");
    if (getuid() == 0)
        run_ok("chown", "-R", "12345", "ci");

    const char *places[] = {fmt("file://%s", sandbox_path("bare%20é.git")), sandbox_path("ci"),
                            sandbox_path("linked")};
    for (size_t i = 0; i < ARRAY_LEN(places); i++) {
        struct git_source *source = open_git(.repo = places[i]);
        cr_assert_str_eq(polled(source), commit, "%s", polled(source));
        cr_assert_str_eq(content_at(source, commit, "a"), "two");
    }
    assert_contains(content_at(open_git(.repo = places[1]), old, "a"), "shallow clone");
}

Test(git_local, says_what_is_wrong_with_a_path_or_a_ref)
{
    cr_assert_str_eq(polled(open_git(.repo = "none")),
                     "none: cannot open the repository: No such file or directory");
    assert_contains(polled_at(NULL), "the repository is empty");
    assert_contains(polled(open_git(.repo = sandbox_make_folder("repo/below"))),
                    "not a Git repository");

    assert_contains(polled(open_git(.repo = sandbox_write("file", ""))), "not a Git repository");
    run_ok("git", "init", "-q", "--object-format=sha256", "new");
    assert_contains(polled(open_git(.repo = sandbox_path("new"))), "sha256");

    const char *refs[] = {"--upload-pack=x", "a..b", "a:b", "main\n", "HEAD~1", ">=one"};
    for (size_t i = 0; i < ARRAY_LEN(refs); i++) {
        CLEANUP(error_clear) struct error err = {0};
        struct git_source *source = NULL;
        struct git_options options = {.repo = ".", .ref = refs[i]};
        cr_assert_not(git_source_open(&options, NULL, &source, &err), "%s", refs[i]);
        assert_contains(err.message, "is not a branch, a tag, a commit or a version range");
    }
}

static bool add_entry(void *listing, const struct tree_entry *entry, struct error *err)
{
    (void)err;
    buf_printf(listing, "%s:%c ", entry->name, "fdlso"[entry->type]);
    return true;
}

static struct tree *tree_of(const char *commit)
{
    struct error err = {0};
    struct tree *tree = NULL;
    cr_assert(
        git_source_tree(open_git(.repo = repo_path("repo")), commit, &tree, NULL, NULL, &err));
    return keep(tree);
}

Test(git_local, shows_a_tree_without_following_links)
{
    repo_write("repo", "d/file", "12345");
    cr_assert_eq(symlink("d", sandbox_path("repo/link")), 0);
    struct tree *tree = tree_of(commit_text("repo", "one"));

    CLEANUP(error_clear) struct error err = {0};
    CLEANUP(buf_clear) struct buf text = BUF_INIT;
    cr_assert(tree->list(tree, "", add_entry, &text, &err));
    cr_assert(tree->read(tree, "link", 1, &text, &err));
    cr_assert_str_eq(buf_text(&text), "a:f d:d link:l d");

    struct tree_entry entry;
    cr_assert(tree->stat(tree, "d/file", &entry, &err));
    cr_assert_str_eq(entry.id, repo_git("repo", "rev-parse", "HEAD:d/file"));
    cr_assert_not(tree->stat(tree, "link/file", &entry, &err));
    cr_assert_eq(err.kind, ERROR_NOT_FOUND);
    cr_assert_not(tree->read(tree, "d/file", 4, &text, &err));
    assert_contains(err.message, "larger than the limit of 4 bytes");
}

Test(git_local, never_takes_a_missing_object_for_a_missing_file)
{
    struct tree *tree = tree_of(commit_text("repo", "one"));
    const char *blob = repo_git("repo", "rev-parse", "HEAD:a");
    repo_remove("repo", fmt(".git/objects/%.2s/%s", blob, blob + 2));
    CLEANUP(error_clear) struct error err = {0};
    CLEANUP(buf_clear) struct buf text = BUF_INIT;
    cr_assert_not(tree->read(tree, "a", 100, &text, &err));
    cr_assert_eq(err.kind, ERROR_UNAVAILABLE);
}

Test(git_local, refuses_a_tree_with_a_forbidden_or_repeated_name)
{
    commit_text("repo", "one");
    const char *blob = repo_git("repo", "rev-parse", "HEAD:a");
    const char *listings[] = {fmt("100644 blob %s\t..\n", blob),
                              fmt("100644 blob %s\ta\n120000 blob %s\ta\n", blob, blob)};
    for (size_t i = 0; i < ARRAY_LEN(listings); i++) {
        struct result made =
            run_with(.argv = ARGS("git", "-C", "repo", "mktree"), .input = listings[i]);
        struct tree *tree = tree_of(repo_git("repo", "commit-tree", "-m", "x", result_line(made)));
        CLEANUP(error_clear) struct error err = {0};
        CLEANUP(buf_clear) struct buf text = BUF_INIT;
        cr_assert_not(tree->list(tree, "", add_entry, &text, &err));
        assert_contains(err.message, "forbidden or repeated name");
    }
}
