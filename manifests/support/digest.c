#include "manifests/support/digest.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static void write_hex(char *out, const unsigned char *bytes, size_t len)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < len; i++) {
        out[2 * i] = digits[bytes[i] >> 4];
        out[2 * i + 1] = digits[bytes[i] & 15];
    }
    out[2 * len] = '\0';
}

static EVP_MD *sha1_method;

static void fetch_sha1(void)
{
    sha1_method = EVP_MD_fetch(NULL, "SHA1", NULL);
    if (!sha1_method)
        abort();
}

/* Looking the method up costs more than hashing a manifest. */
static const EVP_MD *sha1(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fetch_sha1);
    return sha1_method;
}

struct sha1 digest_sha1(const void *bytes, size_t len)
{
    unsigned char raw[SHA_DIGEST_LENGTH];
    struct sha1 digest;
    EVP_Digest(bytes, len, raw, NULL, sha1(), NULL);
    write_hex(digest.hex, raw, sizeof(raw));
    return digest;
}

struct sha1 digest_hmac_sha1(const char *key, const void *bytes, size_t len)
{
    unsigned char raw[SHA_DIGEST_LENGTH];
    struct sha1 digest;
    HMAC(sha1(), key, (int)strlen(key), bytes, len, raw, NULL);
    write_hex(digest.hex, raw, sizeof(raw));
    return digest;
}

void digest_sha256(const void *bytes, size_t len, unsigned char out[SHA256_BYTES])
{
    SHA256(bytes, len, out);
}

void hex_encode(struct buf *out, const void *bytes, size_t len)
{
    buf_reserve(out, 2 * len);
    write_hex(out->data + out->len, bytes, len);
    out->len += 2 * len;
}

void base64_encode(struct buf *out, const void *bytes, size_t len)
{
    buf_reserve(out, (len + 2) / 3 * 4);
    out->len += (size_t)EVP_EncodeBlock((unsigned char *)out->data + out->len, bytes, (int)len);
}

bool base64_decode(struct buf *out, const char *text, size_t len)
{
    CLEANUP(buf_clear) struct buf packed = BUF_INIT;
    size_t padding = 0;
    for (size_t i = 0; i < len; i++) {
        if (isspace((unsigned char)text[i]))
            continue;
        if (text[i] == '=')
            padding++;
        else if (padding || text[i] == '-')
            return false;
        buf_add_char(&packed, text[i]);
    }
    if (packed.len % 4 || padding > 2)
        return false;

    buf_reserve(out, packed.len);
    int decoded = EVP_DecodeBlock((unsigned char *)out->data + out->len,
                                  (const unsigned char *)buf_text(&packed), (int)packed.len);
    if (decoded >= 0)
        out->len += (size_t)decoded - padding;
    out->data[out->len] = '\0';
    return decoded >= 0;
}
