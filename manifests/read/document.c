#include "manifests/read/document.h"

#include <stdint.h>
#include <stdlib.h>

/* Most documents are never asked for a line, so marks are only appended, and sorted on demand. */
struct mark {
    uintptr_t address;
    uint32_t sequence; /* a freed address can come back, and then its latest mark counts */
    int line : 31;
    bool plain : 1;
};

static void add_mark(struct document *document, const void *address, int line, bool plain)
{
    struct mark mark = {(uintptr_t)address, (uint32_t)document->mark_count, line, plain};
    ARRAY_PUSH(document->marks, document->mark_count, mark);
    document->sorted = false;
}

void document_mark_value(struct document *document, const json_t *value, int line, bool plain)
{
    if (!json_is_boolean(value) && !json_is_null(value))
        add_mark(document, value, line, plain);
}

void document_mark_key(struct document *document, const json_t *object, const char *key, int line)
{
    add_mark(document, json_object_iter_at((json_t *)object, key), line, false);
}

static int compare_marks(const void *left, const void *right)
{
    const struct mark *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return a->sequence < b->sequence ? 1 : -1;
}

static const struct mark *find_mark(struct document *document, const void *address)
{
    if (!document->sorted && document->mark_count)
        qsort(document->marks, document->mark_count, sizeof(struct mark), compare_marks);
    document->sorted = true;

    size_t low = 0, high = document->mark_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (document->marks[middle].address < (uintptr_t)address)
            low = middle + 1;
        else
            high = middle;
    }
    bool found = low < document->mark_count && document->marks[low].address == (uintptr_t)address;
    return found ? &document->marks[low] : NULL;
}

int document_value_line(struct document *document, const json_t *value, int fallback)
{
    const struct mark *mark = find_mark(document, value);
    return mark ? mark->line : fallback;
}

int document_key_line(struct document *document, const json_t *object, const char *key,
                      int fallback)
{
    const struct mark *mark = find_mark(document, json_object_iter_at((json_t *)object, key));
    return mark ? mark->line : fallback;
}

bool document_is_plain(struct document *document, const json_t *string)
{
    const struct mark *mark = find_mark(document, string);
    return mark && mark->plain;
}

void document_clear(struct document *document)
{
    json_decref(document->root);
    free(document->marks);
    *document = (struct document){0};
}
