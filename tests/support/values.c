#include "tests/support/values.h"

#include <string.h>

#include "manifests/yaml.h"

json_t *value_of_yaml(const char *yaml)
{
    CLEANUP(yaml_file_clear) struct yaml_file file = {0};
    CLEANUP(error_clear) struct error err = {0};
    cr_assert(yaml_read("test", yaml, strlen(yaml), 0, &file, &err), "%s", err.message);
    return keep_json(json_incref(json_array_get(file.documents, 0)));
}

const char *value_text(const json_t *value)
{
    return keep(json_canonical(value));
}
