#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "manifests/support/json.h"

/* A copy without a NUL behind it, so that ASan sees any read past the end. */
static json_t *parse(const char *text, size_t len)
{
    AUTO_FREE char *exact = memcpy(xmalloc(len), text, len);
    return json_parse(exact, len);
}

static bool agrees_with_jansson(const char *text, size_t len)
{
    json_error_t error;
    json_auto_t *ours = parse(text, len);
    json_auto_t *theirs = json_loadb(text, len, JSON_ALLOW_NUL | JSON_DECODE_ANY, &error);
    if (theirs)
        return json_equal(ours, theirs);
    return !ours || json_error_code(&error) == json_error_numeric_overflow ||
           json_error_code(&error) == json_error_null_byte_in_key;
}

Test(json_read, agrees_with_jansson_on_edge_cases)
{
    /* clang-format off */
    static const char *const texts[] = {
        "", " ", "{}", " [ ] ", "[,]", "[1,]", "[1 2]", "{\"a\"}", "{\"a\":}", "{\"a\":1,}", "{1:2}",
        "{} {}", "true", "tru", "truex", "null", "NaN", "0", "-0", "-", "01", "1.", ".5", "+1", "1e",
        "1e+2", "1E-2", "1e+-2", "-0.0", "9223372036854775807", "-9223372036854775808", "1e-999",
        "\"\\u0000\"", "\"\\u00E9\\u20ac\\ud83d\\ude00\"", "\"\\ud83d\"", "\"\\ude00\"",
        "\"\\ud83d\\u0041\"", "\"\\u12\"", "\"\\x\"", "\"\\", "\"\\/\\b\\f\\n\\r\\t\\\"\\\\\"",
        "\"\t\"", "\"\x7f\"", "\"\xc3\"", "\"\xc0\xaf\"", "\"\xed\xa0\x80\"", "\"\xf4\x90\x80\x80\"",
        "{\"a\":1,\"a\":2}", "{\"\":\"\"}", "\xef\xbb\xbf{}",
    };
    /* clang-format on */
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        cr_assert(agrees_with_jansson(texts[i], strlen(texts[i])), "%s", texts[i]);
}

Test(json_read, agrees_with_jansson_on_damaged_documents)
{
    static const char sample[] = "{\"k:{\\\"a\\\":1}\": [1, -2.5e3, true, null, {}], \"t\": "
                                 "\"\u00e9\\n\\ud83d\\ude00\", \"n\": {\"m\": [[false], 0]}}";
    static const char noise[] = "{}[]\",:\\u0189.eE-+ \n\xc3\xa9"
                                "dDtf";
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        char text[sizeof(sample)];
        memcpy(text, sample, sizeof(sample));
        for (int edits = rand_r(&seed) % 3; edits > 0; edits--)
            text[rand_r(&seed) % (sizeof(sample) - 1)] = noise[rand_r(&seed) % (sizeof(noise) - 1)];
        size_t len = round % 10 ? sizeof(sample) - 1 : rand_r(&seed) % sizeof(sample);
        cr_assert(agrees_with_jansson(text, len), "%.*s", (int)len, text);
    }
}

Test(json_read, reads_an_integer_beyond_64_bits_as_a_float)
{
    json_auto_t *large = parse("100000000000000000000", 21);
    cr_assert(json_real_value(large) == 1e20);
    cr_assert_null(parse("1e999", 5));
}

Test(json_read, limits_nesting)
{
    char text[2002];
    memset(text, '[', 1001);
    memset(text + 1001, ']', 1001);
    json_auto_t *deepest = parse(text + 1, 2000);
    cr_assert(deepest);
    cr_assert_null(parse(text, 2002));
}
