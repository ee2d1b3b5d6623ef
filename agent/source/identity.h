/* How a source is known in a cluster, on whatever host it is read. */
#pragma once

#include "agent/source/source.h"

struct identity {
    char *text; /* as source_identity promises */
    char *name; /* as source_default_name promises */
};

/* `path` is options->path made clean. */
struct identity identity_make(const struct source_options *options, const char *path);
void identity_clear(struct identity *identity);
