/* JSON values for unit tests, written as YAML. They live until the test ends. */
#pragma once

#include "tests/support/sandbox.h"

json_t *value_of_yaml(const char *yaml);
/* Canonical text; "null" for NULL. */
const char *value_text(const json_t *value);
#define assert_value(value, yaml)                                                                  \
    cr_assert_str_eq(value_text(value), value_text(value_of_yaml(yaml)), "got %s",                 \
                     value_text(value))
