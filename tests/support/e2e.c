#include "tests/support/e2e.h"

#include <stdlib.h>

const char *agent_program(void)
{
    if (!str_empty(getenv("MANIFEST_SYNC")))
        return getenv("MANIFEST_SYNC");
    const char *self = keep(realpath("/proc/self/exe", NULL));
    const char *build = self ? strstr(self, "/asan/") : NULL;
    cr_assert(build, "the test program is not part of the ASan build");
    return fmt("%.*s/asan/manifest-sync", (int)(build - self), self);
}

const char *const *agent_set_args(const char *const *args)
{
    cr_assert(cluster.name, "this test has no cluster");
    return args_join(ARGS(agent_program(), args[0], "--repo", repo_path("repo"), "--name",
                          cluster.name, "--namespace", cluster.name, "--state-dir",
                          sandbox_path("state")),
                     args + 1);
}
