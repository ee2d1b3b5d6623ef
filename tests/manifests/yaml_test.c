#include "manifests/yaml.h"
#include "tests/manifests/reading.h"

Test(yaml, settings_keep_their_text_and_their_lines)
{
    const char *text = "# sets\nsets:\n- name: no\n\n  ref: 1.10\n  a/b: ~\n";
    CLEANUP(error_clear) struct error err = {0};
    CLEANUP(yaml_file_clear) struct yaml_file file = {0};
    cr_assert(yaml_read("c.yaml", text, strlen(text), YAML_AS_TYPED, &file, &err));
    cr_assert_str_eq(canonical(file.documents),
                     "[{\"sets\":[{\"a/b\":null,\"name\":\"no\",\"ref\":\"1.10\"}]}]");
    cr_assert_eq(json_int(file.lines, "/0/sets/0"), 3);
    cr_assert_eq(json_int(file.lines, "/0/sets/0/ref"), 5);
    cr_assert_eq(json_int(file.lines, "/0/sets/0/a~1b"), 6);

    text = "a:\n  b: 1\n  b: 2\n";
    cr_assert_not(yaml_read("c.yaml", text, strlen(text), YAML_AS_TYPED, &file, &err));
    cr_assert_str_eq(err.message, "c.yaml:3: key \"b\" is repeated, first at c.yaml:2");
}

Test(yaml, writes_kubectls_block_style)
{
    json_auto_t *value = json_pack("{s:[{s:i}, s], s:s, s:{}, s:s}", "list", "port", 80, "on",
                                   "text", "a\nb\n", "empty", "day", "2031-04-09");
    CLEANUP(buf_clear) struct buf out = BUF_INIT;
    yaml_write(&out, value);
    cr_assert_str_eq(out.data, "day: \"2031-04-09\"\nempty: {}\nlist:\n- port: 80\n- \"on\"\n"
                               "text: |\n  a\n  b\n");
}

Test(yaml, awkward_strings_read_back_as_keys_and_values)
{
    static const char *const texts[] = {
        "",   "~",   "<<",    "0x10",  "1e3",  " a",       "a: b",     "- a",    "#",
        "\n", "a\r", "a\n\n", " a\nb", "\t\n", "a\u2028b", "\xC2\x85", "\uFEFF", "---",
    };
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        json_auto_t *value = json_pack("{s:s}", texts[i], texts[i]);
        CLEANUP(buf_clear) struct buf out = BUF_INIT;
        CLEANUP(error_clear) struct error err = {0};
        CLEANUP(yaml_file_clear) struct yaml_file file = {0};
        yaml_write(&out, value);
        cr_assert(yaml_read("a", out.data, out.len, 0, &file, &err), "%s", out.data);
        cr_expect(json_equal(json_array_get(file.documents, 0), value), "%s", out.data);
    }
}
