/* What the libFuzzer targets share. Each feeds one parser, and checks a promise of its header
 * besides what the sanitizers see. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "manifests/support/error.h"
#include "manifests/support/json.h"
#include "manifests/support/str.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) require_at((condition), #condition, __FILE__, __LINE__)

static inline void require_at(bool holds, const char *condition, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: broken promise: %s\n", file, line, condition);
    abort();
}
