/* What the text of a plain YAML scalar means to kubectl. All texts end in a NUL. */
#pragma once

#include "manifests/support/json.h"

enum scalar_type {
    SCALAR_STRING,
    SCALAR_NULL,
    SCALAR_BOOL,
    SCALAR_INTEGER,
    SCALAR_REAL,    /* infinity and not-a-number too */
    SCALAR_ROUNDED, /* an integer past 64 bits, which `real` holds only nearly */
};

struct scalar {
    enum scalar_type type;
    long long integer; /* 0 or 1 for a boolean */
    double real;
};

struct scalar scalar_resolve(const char *text);

/* A new value, in which a whole float has become an integer. NULL for infinity and not-a-number. */
json_t *scalar_to_json(struct scalar scalar, const char *text, size_t len);

/* Appends the key that a boolean or a number becomes. */
void scalar_add_key(struct buf *out, struct scalar scalar);
