#include "tests/support/repo.h"

const char *repo_path(const char *repo)
{
    const char *path = sandbox_path(repo);
    if (!sandbox_has(fmt("%s/.git", path)) && !sandbox_has(fmt("%s/HEAD", path)))
        run_ok("git", "init", "--quiet", "--template=", "--initial-branch=main", path);
    return path;
}

const char *repo_git_args(const char *repo, const char *const *args)
{
    const char *const *argv =
        args_join(ARGS("git", "-C", repo_path(repo), "-c", "user.name=Test", "-c",
                       "user.email=test@example.com", "-c", "maintenance.auto=false"),
                  args);
    return result_line(assert_exit(run_with(.argv = argv), 0));
}

void repo_write(const char *repo, const char *file, const char *text)
{
    sandbox_write(fmt("%s/%s", repo_path(repo), file), text);
}

void repo_remove(const char *repo, const char *file)
{
    run_ok("rm", "-r", "--", fmt("%s/%s", repo_path(repo), file));
}

void repo_copy(const char *repo, const char *from)
{
    run_ok("cp", "-R", "--no-preserve=mode", "--", fmt("%s/.", from), repo_path(repo));
}

const char *repo_commit(const char *repo, const char *subject)
{
    repo_git(repo, "add", "--all");
    repo_git(repo, "commit", "--quiet", "--allow-empty", "--message", subject);
    return repo_git(repo, "rev-parse", "HEAD");
}
