#include "sync/plan/origin.h"
#include "sync/plan/member.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    json_auto_t *full = origin_parse(text, true);
    json_auto_t *brief = origin_parse(text, false);
    REQUIRE(!full || json_is_object(full));
    REQUIRE(!brief || json_is_object(brief));

    json_auto_t *live = json_pack("{s:s, s:s, s:{s:s, s:s}}", "apiVersion", "v1", "kind",
                                  "ConfigMap", "metadata", "namespace", "shop", "name", "a");
    json_set_text(json_ensure(live, "metadata", "annotations"), ANNOTATION_ORIGIN, text);
    struct strings none = {0};
    struct owner owner = owner_make("shop", "applyset-id", "key", &none);
    AUTO_FREE struct member *member = member_new(live, &owner, NULL, NULL);
    /* It lacks the set's label, so no origin may make it ours to delete. */
    REQUIRE(!member->prunable);
    return 0;
}
