/* Hashes and base64, over OpenSSL. SHA-1 only detects change; it authenticates nothing. */
#pragma once

#include <stdbool.h>

#include "manifests/support/buf.h"

enum {
    SHA256_BYTES = 32
};

/* Forty hexadecimal digits, or "" for "unknown". */
struct sha1 {
    char hex[41];
};

struct sha1 digest_sha1(const void *bytes, size_t len);
struct sha1 digest_hmac_sha1(const char *key, const void *bytes, size_t len);
void digest_sha256(const void *bytes, size_t len, unsigned char out[SHA256_BYTES]);

void hex_encode(struct buf *out, const void *bytes, size_t len);
void base64_encode(struct buf *out, const void *bytes, size_t len);
/* Passes over blanks and line ends. False when `text` is not base64. */
bool base64_decode(struct buf *out, const char *text, size_t len);
