/* One document of a file as a tree that remembers where its keys and values were written. */
#pragma once

#include "manifests/support/json.h"

struct mark;

struct document {
    /* An alias shares its anchor's value, so copy a value before changing it. */
    json_t *root;
    int line;
    struct mark *marks;
    size_t mark_count;
    bool sorted;
};

void document_mark_value(struct document *document, const json_t *value, int line, bool plain);
void document_mark_key(struct document *document, const json_t *object, const char *key, int line);

/* Both return `fallback` where the line is not known, as for true, false and null in a list. */
int document_value_line(struct document *document, const json_t *value, int fallback);
int document_key_line(struct document *document, const json_t *object, const char *key,
                      int fallback);
/* Whether the string was written without quotes, block style or tag. */
bool document_is_plain(struct document *document, const json_t *string);

void document_clear(struct document *document);
