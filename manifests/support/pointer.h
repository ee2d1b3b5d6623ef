/* JSON pointers (RFC 6901), such as /spec/ports/0/port. */
#pragma once

#include "manifests/support/json.h"
#include "manifests/support/str.h"

/* Appends the unescaped steps to `steps`. False when `pointer` is empty or malformed. */
bool pointer_split(const char *pointer, struct strings *steps);
/* Appends "/" and the escaped step. */
void pointer_add_step(struct buf *pointer, const char *step);

/* Borrows the value, or returns NULL. */
json_t *pointer_get(const json_t *root, const char *pointer);
/* Shares `value`, making missing parent objects. False where a list is too short for it. */
bool pointer_set(json_t *root, const char *pointer, json_t *value);
void pointer_remove(json_t *root, const char *pointer);
