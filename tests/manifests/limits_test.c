#include <stdlib.h>

#include "tests/manifests/reading.h"

static const char *repeat(const char *text, size_t count)
{
    struct buf all = BUF_INIT;
    while (count--)
        buf_add_text(&all, text);
    return keep(buf_take(&all));
}

static const char *nested(size_t depth)
{
    return fmt("%s%s", repeat("[", depth), repeat("]", depth));
}

Test(parse_limits, a_file_over_64_mib)
{
    AUTO_FREE char *bytes = xcalloc(LIMIT_FILE_BYTES + 1, 1);
    assert_contains(read_bytes("a.yaml", bytes, LIMIT_FILE_BYTES + 1, NULL).error,
                    "limit of 64 MiB");
}

Test(parse_limits, nesting_over_200_levels)
{
    cr_assert_str_eq(read_text(fmt(BLOB "spec: %s", nested(199))).error, "");
    assert_contains(read_text(fmt(BLOB "spec: %s", nested(200))).error, "a.yaml:4: nesting");
    assert_contains(read_text(fmt("{\"a\": %s}", nested(100000))).error, "limit of 200 levels");
    assert_contains(read_text(repeat("- ", 100000)).error, "limit of 200 levels");
    cr_assert_str_eq(read_text(fmt(BLOB "a: &a %s\nb: [*a]", nested(198))).error, "");
    assert_contains(read_text(fmt(BLOB "a: &a %s\nb: [[*a]]", nested(198))).error,
                    "a.yaml:5: an alias takes nesting over");
}

static const char *bomb(const char *leaf, int levels)
{
    const char *text = fmt("a0: &a0 %s\n", leaf);
    for (int i = 1; i <= levels; i++)
        text = fmt("%sa%d: &a%d [%s]\n", text, i, i, repeat(fmt("*a%d,", i - 1), 8));
    return text;
}

Test(parse_limits, aliases_that_expand_too_far)
{
    assert_contains(read_text(bomb("lol", 30)).error, "document past the limit of 16 MiB");
    assert_contains(read_text(bomb("{}", 7)).error, "past the limit of 2000000 values");
    const char *document = fmt("---\n%s", bomb(repeat("x", 3000), 4));
    cr_assert_str_eq(read_text(document).error, "");
    assert_contains(read_text(repeat(document, 6)).error, "file past the limit of 64 MiB");
}

Test(parse_limits, tags_that_would_take_quadratic_time)
{
    assert_contains(read_text(repeat("%TAG !a! b\n", 1001)).error, "1000 %TAG directives");
    assert_contains(read_text(fmt("%%TAG ! %s\n---\n!a b", repeat("x", 2000))).error,
                    "a tag is over");
}

Test(parse_limits, more_than_200000_objects)
{
    CLEANUP(error_clear) struct error err = {0};
    CLEANUP(snapshot_release) struct snapshot *snapshot = snapshot_new();
    cr_assert(parse_manifests("a.yaml", BLOB, strlen(BLOB), NULL, snapshot, &err));
    while (snapshot->count < 200000 && snapshot_add(snapshot, snapshot->objects[0], &err))
        ;
    cr_assert_eq(snapshot->count, 200000);
    cr_assert_not(parse_manifests("b.yaml", BLOB, strlen(BLOB), NULL, snapshot, &err));
    cr_assert_str_eq(err.message, "b.yaml:1: the tree is over the limit of 200000 objects");
}

Test(parse_limits, too_many_objects_are_refused_before_any_is_parsed)
{
    const char *error = "a.yaml:1: the tree is over the limit of 200000 objects";
    cr_assert_str_eq(read_text(repeat("---\nkind: A\n", 200001)).error, error);
    cr_assert_str_eq(read_text(repeat("---\nkind: A\n", 200000)).error,
                     "a.yaml:2: the object has no apiVersion");
}
