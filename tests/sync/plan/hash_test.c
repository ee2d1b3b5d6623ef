#include "sync/plan/hash.h"

#include "tests/support/values.h"

static const struct strings nothing;
static const struct hash_rules plain = {&nothing, NULL};

static const char *hash_of(const char *spec, const char *our_fields, const char *other_fields)
{
    json_t *live = value_of_yaml(fmt("{metadata: {managedFields: [{fieldsV1: {'f:spec': %s}},"
                                     " {fieldsV1: {'f:spec': %s}}]}, spec: %s}",
                                     our_fields, other_fields, spec));
    json_t *ours = json_array_get(json_at(live, "metadata", "managedFields"), 0);
    return fmt("%s", hash_managed(live, ours, &plain).hex);
}

static const char *predicted(const char *spec, const struct hash_rules *rules)
{
    json_t *body = value_of_yaml(fmt("{kind: A, metadata: {name: a}, spec: %s}", spec));
    return fmt("%s", hash_named(body, body, rules).hex);
}

#define PORTS                                                                                      \
    "{'f:ports': {'k:{\"port\":80,\"protocol\":\"TCP\"}': {'.': {}, 'f:port': {}},"                \
    "             'k:{\"port\":443,\"protocol\":\"TCP\"}': {'.': {}, 'f:port': {}}}}"

Test(hash, is_predicted_although_the_server_adds_defaults)
{
    cr_assert_str_eq(
        hash_of("{type: ClusterIP, ports: [{port: 80, protocol: TCP}, {port: 443, protocol: TCP}]}",
                PORTS, "{}"),
        predicted("{ports: [{port: 80}, {port: 443}]}", &plain));
}

Test(hash, follows_the_live_order_of_a_list)
{
    cr_assert_str_neq(hash_of("{ports: [{port: 80}, {port: 443}]}", PORTS, "{}"),
                      hash_of("{ports: [{port: 443}, {port: 80}]}", PORTS, "{}"));
}

Test(hash, changes_when_a_field_that_was_never_stored_is_taken)
{
    const char *before = hash_of("{a: 1}", "{'f:a': {}, 'f:stdin': {}}", "{}");
    cr_assert_str_eq(before, predicted("{a: 1, stdin: false}", &plain));
    cr_assert_str_neq(before, hash_of("{a: 1, stdin: true}", "{'f:a': {}}", "{'f:stdin': {}}"));
}

Test(hash, takes_an_owned_map_as_empty_only_where_others_filled_it)
{
    const char *filled = "{resources: {cpu: 1}}", *ours = "{'f:resources': {}}";
    cr_assert_str_eq(hash_of(filled, ours, "{'f:resources': {'f:cpu': {}}}"),
                     predicted("{resources: {}}", &plain));
    cr_assert_str_eq(hash_of(filled, ours, "{}"), predicted(filled, &plain));
}

Test(hash, leaves_out_replicas_and_ignored_fields)
{
    CLEANUP(strings_clear) struct strings ignored = {0};
    strings_add(&ignored, "/spec/list/0/b");
    struct hash_rules rules = {&ignored, NULL};
    cr_assert_str_eq(predicted("{replicas: 1, list: [{a: 1, b: 1}]}", &rules),
                     predicted("{list: [{a: 1, b: 2}]}", &rules));
    cr_assert_str_neq(predicted("{list: [{a: 1}]}", &rules), predicted("{list: [{a: 2}]}", &rules));
}

Test(hash, depends_on_the_key)
{
    cr_assert_str_neq(predicted("{a: 1}", &(struct hash_rules){&nothing, "one"}),
                      predicted("{a: 1}", &(struct hash_rules){&nothing, "two"}));
}
