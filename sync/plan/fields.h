/* Sets of fields in the FieldsV1 form of metadata.managedFields.
 * NULL is the empty set, and every set returned is new. Arguments are borrowed. */
#pragma once

#include "manifests/support/json.h"
#include "manifests/support/str.h"

/* A mask is a tree of JSON pointers' steps, with `true` where a pointer ends. */
void mask_add(json_t *mask, const char *pointer);
/* The part of `mask` below a list's index. */
json_t *mask_at_index(const json_t *mask, size_t index);

/* The position of the item that a step such as k:{"name":"web"} or v:"x" means, or SIZE_MAX.
 * The search starts at `hint` and wraps around. */
size_t fields_find_item(const json_t *list, const char *step, size_t hint);

/* Borrows the field or item of `value` that a step means, or returns NULL. */
json_t *fields_value(const json_t *value, const char *step);

/* Adds `more` to `*fields`, which may be NULL. */
void fields_add(json_t **fields, const json_t *more);
/* Adds one field, given by a pointer that passes through no list. */
void fields_add_pointer(json_t **fields, const char *pointer);
/* What is left of `fields` apart from `other` and the parents of its fields. */
json_t *fields_minus(const json_t *fields, const json_t *other);
/* The leaves that both sets have. */
json_t *fields_shared(const json_t *fields, const json_t *other);
/* The leaves that `value` has. */
json_t *fields_within(const json_t *fields, const json_t *value);
/* The fields that lie neither under nor above a pointer of `mask`. `live` locates list items. */
json_t *fields_outside(const json_t *fields, const json_t *live, const json_t *mask);

/* Appends paths for people, such as .spec.containers[name=web].image. */
void fields_describe(const json_t *fields, struct strings *paths);
/* Deletes the fields from `value`, as the server does when their only owner drops them. */
void fields_erase(const json_t *fields, json_t *value);
