#include "manifests/read/encoding.h"

#include <stdbool.h>
#include <string.h>

#include "manifests/support/text.h"

#define UTF8_MARK "\xEF\xBB\xBF"

static bool starts_with(const char *bytes, size_t len, const char *prefix, size_t prefix_len)
{
    return len >= prefix_len && memcmp(bytes, prefix, prefix_len) == 0;
}

static uint32_t unit_at(const char *bytes, bool big_endian)
{
    uint32_t first = (unsigned char)bytes[0], second = (unsigned char)bytes[1];
    return big_endian ? first << 8 | second : second << 8 | first;
}

static const char *decode_utf16(const char *bytes, size_t len, bool big_endian, struct buf *out)
{
    for (size_t at = 0; at + 1 < len; at += 2) {
        uint32_t code = unit_at(bytes + at, big_endian);
        if (code >= 0xD800 && code <= 0xDFFF) {
            at += 2;
            uint32_t low = at + 1 < len ? unit_at(bytes + at, big_endian) : 0;
            if (code > 0xDBFF || low < 0xDC00 || low > 0xDFFF)
                return "the UTF-16 text holds half of a surrogate pair";
            code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
        }
        if (code != 0xFEFF || at != 0)
            text_add_char(out, code);
    }
    return len % 2 ? "the UTF-16 text ends in the middle of a character" : NULL;
}

static const char *copy_utf8(const char *bytes, size_t len, struct buf *out)
{
    size_t at = 0;
    while (at < len) {
        uint32_t code = (unsigned char)bytes[at];
        size_t width = code < 0x80 ? 1 : text_next_char(bytes + at, len - at, &code);
        if (!width)
            break;
        at += width;
    }
    buf_add(out, bytes, at);
    return at < len ? "a byte is not valid UTF-8; save the file as UTF-8" : NULL;
}

const char *encoding_decode(const char *bytes, size_t len, struct buf *out)
{
    if (!len)
        return NULL;
    if (starts_with(bytes, len, "\xFF\xFE\0\0", 4) || starts_with(bytes, len, "\0\0\xFE\xFF", 4))
        return "the text is UTF-32; save the file as UTF-8";
    if (starts_with(bytes, len, UTF8_MARK, 3))
        return copy_utf8(bytes + 3, len - 3, out);

    /* Without a mark, UTF-16 shows in the zero half of its first, ASCII, character. */
    bool half_zero = len >= 2 && !bytes[0] != !bytes[1];
    if (starts_with(bytes, len, "\xFF\xFE", 2) || (half_zero && bytes[0]))
        return decode_utf16(bytes, len, false, out);
    if (starts_with(bytes, len, "\xFE\xFF", 2) || half_zero)
        return decode_utf16(bytes, len, true, out);
    return copy_utf8(bytes, len, out);
}

void encoding_drop_inner_marks(struct buf *text)
{
    if (!memmem(buf_text(text), text->len, UTF8_MARK, 3))
        return;
    size_t kept = 0;
    for (size_t at = 0; at < text->len; at++) {
        bool starts_line = !kept || text->data[kept - 1] == '\n';
        if (starts_line && starts_with(text->data + at, text->len - at, UTF8_MARK, 3))
            at += 2;
        else
            text->data[kept++] = text->data[at];
    }
    buf_truncate(text, kept);
}

int encoding_line_at(const char *text, size_t offset)
{
    int line = 1;
    for (size_t at = 0; at < offset; at++)
        line += text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n');
    return line;
}
