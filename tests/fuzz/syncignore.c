/* The input's first line is a path, and the rest a .syncignore file. */
#include "agent/source/ignore.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *path = xstrndup((const char *)data, size);
    size_t len = strcspn(path, "\n");
    path[len] = '\0';
    len += len < size;

    CLEANUP(error_clear) struct error err = {0};
    CLEANUP(ignore_clear) struct ignore rules = {0}, inner = {0};
    if (!ignore_parse(NULL, "", (const char *)data + len, size - len, &rules, &err)) {
        REQUIRE(err.kind == ERROR_INPUT && !str_empty(err.message));
        return 0;
    }
    /* An inner folder's rules win, and where it has none the outer ones hold. */
    REQUIRE(ignore_parse(&rules, "a", "!kept\ngone\n", strlen("!kept\ngone\n"), &inner, &err));
    REQUIRE(!ignore_matches(&inner, "a/kept", false) && ignore_matches(&inner, "a/gone", false));
    AUTO_FREE char *other = xasprintf("a/%s/other", path);
    REQUIRE(ignore_matches(&inner, other, true) == ignore_matches(&rules, other, true));
    if (!memchr(data + len, '!', size - len) && ignore_matches(&rules, path, false))
        REQUIRE(ignore_matches(&rules, path, true));
    return 0;
}
