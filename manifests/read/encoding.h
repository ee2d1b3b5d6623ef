/* The encodings that people save text in, turned into UTF-8. */
#pragma once

#include "manifests/support/buf.h"

/* Appends `bytes` as UTF-8 without a leading byte order mark. Returns NULL, or what is wrong with
 * the text; `out` then ends just before the fault. */
const char *encoding_decode(const char *bytes, size_t len, struct buf *out);

/* Removes the byte order marks that joining files leaves at the start of a line. */
void encoding_drop_inner_marks(struct buf *text);

/* The line, from 1, of the byte at `offset`. */
int encoding_line_at(const char *text, size_t offset);
