/* Short forms for tests of reading and ordering. What they return lives until the test ends. */
#pragma once

#include <string.h>

#include "manifests/parse.h"
#include "tests/support/sandbox.h"

#define BLOB "apiVersion: lab.example.com/v1\nkind: Blob\nmetadata: {name: a}\n"

struct reading {
    json_t *objects;
    const char *error, *warnings; /* "" for none */
};

static inline struct reading read_bytes(const char *file, const char *bytes, size_t len,
                                        const struct parse_options *options)
{
    CLEANUP(error_clear) struct error err = {0};
    CLEANUP(snapshot_release) struct snapshot *snapshot = snapshot_new();
    bool ok = parse_manifests(file, bytes, len, options, snapshot, &err);
    struct reading reading = {keep_json(json_array()), ok ? "" : fmt("%s", err.message),
                              keep(strings_join(&snapshot->warnings, "\n"))};
    for (size_t i = 0; ok && i < snapshot->count; i++)
        json_array_append_new(reading.objects, object_tree(snapshot->objects[i]));
    return reading;
}

static inline struct reading read_text(const char *text)
{
    return read_bytes("a.yaml", text, strlen(text), NULL);
}

static inline const char *canonical(const json_t *value)
{
    return keep(json_canonical(value));
}

/* The JSON of one field of the first object. */
static inline const char *field_of(struct reading reading, const char *key)
{
    cr_assert_str_eq(reading.error, "");
    return canonical(json_at(json_array_get(reading.objects, 0), key));
}
