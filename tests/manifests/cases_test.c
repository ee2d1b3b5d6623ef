/* Every file in tests/cases/parse. */
#include "sync/system/file.h"
#include "tests/manifests/reading.h"

struct expectation {
    const char *file, *text;
};

static struct reading read_case(const char *folder, const char *name)
{
    CLEANUP(buf_clear) struct buf bytes = BUF_INIT;
    CLEANUP(error_clear) struct error err = {0};
    const char *path = project_path(fmt("tests/cases/parse/%s/%s", folder, name));
    cr_assert(file_read(path, LIMIT_FILE_BYTES, &bytes, &err), "%s", err.message);
    return read_bytes(name, buf_text(&bytes), bytes.len, NULL);
}

static void list_cases(const char *folder, struct strings *inputs)
{
    CLEANUP(error_clear) struct error err = {0};
    CLEANUP(strings_clear) struct strings names = {0};
    cr_assert(file_list(project_path(fmt("tests/cases/parse/%s", folder)), &names, &err));
    for (size_t i = 0; i < names.count; i++)
        if (str_ends(names.items[i], ".yaml") || str_ends(names.items[i], ".json"))
            strings_add(inputs, names.items[i]);
    cr_assert_gt(inputs->count, 0);
}

/* The text is how the error goes on after the file's name, or else is part of the objects. */
static void check_folder(const char *folder, const struct expectation *cases, size_t count)
{
    CLEANUP(strings_clear) struct strings inputs = {0};
    list_cases(folder, &inputs);
    cr_assert_eq(inputs.count, count);
    for (size_t i = 0; i < count; i++) {
        struct reading reading = read_case(folder, cases[i].file);
        if (*cases[i].text == ':')
            assert_contains(reading.error, fmt("%s%s", cases[i].file, cases[i].text));
        else
            assert_contains(canonical(reading.objects), cases[i].text);
    }
}

Test(parse_cases, accepted_files_give_kubectls_objects)
{
    CLEANUP(strings_clear) struct strings inputs = {0};
    list_cases("accept", &inputs);
    for (size_t i = 0; i < inputs.count; i++) {
        const char *name = inputs.items[i];
        const char *path =
            fmt("tests/cases/parse/accept/%.*s.expected", (int)strlen(name) - 5, name);
        json_auto_t *expected = json_load_file(project_path(path), JSON_ALLOW_NUL, NULL);
        struct reading reading = read_case("accept", name);
        cr_expect_str_eq(reading.error, "");
        cr_expect(json_equal(reading.objects, expected), "%s: %s", name,
                  canonical(reading.objects));
    }
}

Test(parse_cases, refused_files_name_the_line_and_the_cause)
{
    static const struct expectation cases[] = {
        {"alias-cycle.yaml", ":6: an anchored value contains an alias to itself"},
        {"annotation-value-bool.yaml", ":7: the value of annotation enabled must be a string"},
        {"control-raw.yaml", ":6: invalid YAML: control characters"},
        {"float-inf.yaml", ":6: infinity"},
        {"key-null.yaml", ":6: a key is null"},
        {"key-sequence.yaml", ":6: a sequence cannot be a key"},
        {"kind-missing.yaml", ":1: the object has no kind"},
        {"label-value-number.yaml", ":7: the value of label commit must be a string"},
        {"merge-scalar.yaml", ":7: a merge key (<<) needs a mapping"},
        {"namespace-bool.yaml", ":5: metadata.namespace must be a string, but reads as a boolean"},
        {"separator-missing.yaml",
         ":7: key \"apiVersion\" is repeated, first at separator-missing.yaml:1"},
        {"tab-indent.yaml", ":6: invalid YAML: a tab is used for indentation"},
        {"tag-mismatch.yaml", ":6: the value tagged !!int is not an integer"},
    };
    check_folder("refuse", cases, ARRAY_LEN(cases));
}

#define ONE(name) "{\"name\":\"" name "\"},\"spec\":{\"size\":1}}"
#define TWO(first, second)                                                                         \
    ONE(first) ",{\"apiVersion\":\"lab.example.com/v1\",\"kind\":\"Blob\",\"metadata\":" ONE(second)

Test(parse_cases, corners_are_read_in_full_or_refused)
{
    static const struct expectation cases[] = {
        {"binary.yaml", ":10: the value tagged !!binary is not UTF-8"},
        {"cr-only.yaml", TWO("kept", "lost")},
        {"directive.yaml", ONE("one")},
        {"document-empty-map.yaml", ONE("one")},
        {"document-end-no-start.yaml", ":8: invalid YAML"},
        {"document-sequence.yaml", ":1: the document is a sequence of objects"},
        {"escape-quote.yaml", ":6: invalid YAML: found unknown escape"},
        {"escape-slash.yaml", "\"a/b\""},
        {"escape-surrogates.yaml", ":6: invalid YAML: found invalid Unicode"},
        {"flow-empty-value.yaml", ":6: invalid YAML"},
        {"flow-question-mark.yaml", "[\"/a?b=1\"]"},
        {"int-big.yaml", ":9: an integer does not fit 64 bits"},
        {"json-array.json", ":1: the document is a sequence of objects"},
        {"json-lone-surrogate.json", ":1: invalid JSON"},
        {"json-numbers.json", ":1: an integer does not fit 64 bits"},
        {"json-stream-after-comment.yaml", ":3: invalid YAML"},
        {"json-stream-then-separator.yaml", ":2: invalid YAML"},
        {"json-trailing-comma.json", ONE("one")},
        {"key-over-int64.yaml", ":6: a key does not fit 64 bits"},
        {"latin1-byte.yaml", ":6: a byte is not valid UTF-8"},
        {"list-nested.yaml", TWO("one", "two")},
        {"separator-content.yaml", TWO("one", "two")},
        {"separator-four-dashes.yaml", ":8: invalid YAML"},
        {"separator-in-quotes.yaml", "\"a ---b\""},
        {"utf16-no-bom.yaml", ONE("one")},
    };
    check_folder("either", cases, ARRAY_LEN(cases));
}
