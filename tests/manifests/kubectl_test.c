/* Generated YAML, read by us and by kubectl. TEST_SEED picks other documents. */
#include <stdlib.h>

#include "tests/manifests/reading.h"
#include "tests/support/command.h"

enum {
    DOCUMENTS = 400,
    DEEPEST = 3
};

struct generator {
    unsigned seed, mappings;
    struct buf text;
};

#define PICK(generator, choices) ((choices)[pick(generator, ARRAY_LEN(choices))])

static unsigned pick(struct generator *generator, size_t count)
{
    return (unsigned)rand_r(&generator->seed) % count;
}

/* Mostly what lies near the edge between a number and a string. */
static void add_plain(struct generator *generator)
{
    static const char *const words[] = {"y",     "N",    "yes",   "No",         "ON",
                                        "oFF",   "True", "false", "2031-04-09", "nUll",
                                        "12:30", "café", "=",     "a b"};
    static const char *const starts[] = {"0",  "1",  "9",  "-1", "+0", "-0", ".",
                                         "-.", "0x", "0o", "0b", "_",  "-0b"};
    static const char *const parts[] = {"0", "1",  "7",  "8", "00", "_", ".",
                                        "e", "E-", "e+", "f", "X",  "-1"};
    if (!pick(generator, 4)) {
        buf_add_text(&generator->text, PICK(generator, words));
        return;
    }
    buf_add_text(&generator->text, PICK(generator, starts));
    for (unsigned count = pick(generator, 5); count; count--)
        buf_add_text(&generator->text, PICK(generator, parts));
}

static void add_scalar(struct generator *generator, int indent)
{
    static const char *const others[] = {
        "~",
        "",
        "Null",
        "'it''s'",
        "\"\\t\\x41\\u00e9\\N\\0\"",
        "\"012\"",
        "!!str 1e3",
        "!!float 2",
        "!tag yes",
        "!!binary cGVhcg==",
        "[]",
        "{}",
        "[a, 1_0, {on: 0x1f}]",
        "a # note",
    };
    static const char *const blocks[] = {"|", "|-", "|+", ">", ">-", ">+"};
    unsigned form = pick(generator, 10);
    if (form == 0)
        buf_printf(&generator->text, "%s\n%*sa\n%*sb\n\n%*s c \n", PICK(generator, blocks), indent,
                   "", indent, "", indent, "");
    else if (form == 1)
        buf_printf(&generator->text, "'a\n%*s b\n\n%*sc'", indent, "", indent, "");
    else if (form < 4)
        buf_add_text(&generator->text, PICK(generator, others));
    else
        add_plain(generator);
    buf_add_char(&generator->text, '\n');
}

static void add_value(struct generator *generator, int depth);

/* Keys of different types that print alike would collide in an order that Go leaves to chance. */
static void add_mapping(struct generator *generator, int depth)
{
    static const char *const keys[] = {"a",    "b",   "on",  "n",      "0x10",
                                       "1.50", "1e6", "'7'", "0.00001"};
    for (unsigned count = 1 + pick(generator, 4); count; count--) {
        buf_printf(&generator->text, "%*s", depth * 2, "");
        if (generator->mappings && !pick(generator, 6)) {
            buf_printf(&generator->text, "<<: [*m%u, *m%u]\n", pick(generator, generator->mappings),
                       pick(generator, generator->mappings));
            continue;
        }
        buf_printf(&generator->text, "%s: ", PICK(generator, keys));
        add_value(generator, depth + 1);
    }
}

static void add_value(struct generator *generator, int depth)
{
    unsigned form = depth > DEEPEST ? 9 : pick(generator, 10);
    if (form < 2) {
        buf_add_char(&generator->text, '\n');
        add_mapping(generator, depth);
    } else if (form < 4) {
        buf_add_char(&generator->text, '\n');
        for (unsigned count = 1 + pick(generator, 8); count; count--) {
            buf_printf(&generator->text, "%*s- ", depth * 2, "");
            add_value(generator, depth + 1);
        }
    } else if (form == 4 && generator->mappings) {
        buf_printf(&generator->text, "*m%u\n", pick(generator, generator->mappings));
    } else {
        add_scalar(generator, depth * 2);
    }
}

static const char *generate(struct generator *generator)
{
    buf_add_text(&generator->text, "---\n" BLOB);
    for (generator->mappings = 0; generator->mappings < 4; generator->mappings++) {
        buf_printf(&generator->text, "m%u: &m%u\n", generator->mappings, generator->mappings);
        add_mapping(generator, 1);
    }
    return keep(buf_take(&generator->text));
}

/* Go prints 1e20 without an exponent, which jansson can read only as a float. */
static json_t *next_value(const char **text)
{
    json_error_t place;
    json_t *value = json_loads(
        *text, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &place);
    cr_assert_not_null(value, "%s", place.text);
    *text += place.position;
    return value;
}

Test(parse_property, generated_yaml_reads_as_it_does_for_kubectl)
{
    struct generator generator = {.seed = strtoul(str_or(getenv("TEST_SEED"), "1"), NULL, 10)};
    const char *documents[DOCUMENTS];
    CLEANUP(buf_clear) struct buf file = BUF_INIT;
    for (size_t i = 0; i < DOCUMENTS; i++) {
        documents[i] = generate(&generator);
        buf_add_text(&file, documents[i]);
    }
    const char *path = sandbox_write("all.yaml", file.data);
    const char *theirs = run_ok("kubectl", "label", "--local", "-f", path, "a=b", "-o", "json").out;

    json_auto_t *labels = json_pack("{s:s}", "a", "b");
    for (size_t i = 0; i < DOCUMENTS; i++) {
        struct reading reading = read_bytes("a.yaml", documents[i], strlen(documents[i]),
                                            &(struct parse_options){.labels = labels});
        cr_assert_str_eq(reading.error, "", "%s\n%s", reading.error, documents[i]);
        const char *text = canonical(json_array_get(reading.objects, 0));
        json_auto_t *ours = next_value(&text), *expected = next_value(&theirs);
        cr_assert(json_equal(ours, expected), "%s\nwe read  %s\nkubectl: %s", documents[i],
                  canonical(ours), canonical(expected));
    }
}
