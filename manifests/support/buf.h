/* A growing run of bytes. Once anything was added, a NUL follows the last byte. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "manifests/support/memory.h"

struct buf {
    char *data;
    size_t len, capacity;
};

#define BUF_INIT ((struct buf){0})

void buf_add(struct buf *buf, const void *bytes, size_t len);
void buf_add_text(struct buf *buf, const char *text);
void buf_add_char(struct buf *buf, char byte);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list args) PRINTF_LIKE(2, 0);
/* Percent-encodes all but RFC 3986's unreserved characters. */
void buf_add_url_escaped(struct buf *buf, const char *text);

/* Makes room for `extra` more bytes and the NUL. */
void buf_reserve(struct buf *buf, size_t extra);
/* Shortens the content and keeps the memory. */
void buf_truncate(struct buf *buf, size_t len);
/* The content, or "" when nothing was added. */
const char *buf_text(const struct buf *buf) __attribute__((returns_nonnull));
/* Hands the content to the caller and leaves the buffer empty. */
char *buf_take(struct buf *buf) __attribute__((returns_nonnull));
void buf_clear(struct buf *buf);
