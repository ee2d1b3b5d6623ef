/* Lets only a few sets at a time connect to one cluster and read its discovery. A hundred that
 * start together would open a thousand connections at once, and on a small server all would time
 * out. A turn ends before anything that can be slow for one set alone, such as listing its kinds,
 * applying or loading a commit, and at the latest by itself. Thread-safe. */
#pragma once

#include "sync/kube/client.h"

enum {
    TURNS_AT_ONCE = 4,
    TURN_MS = 30000,
};

struct turnstile;

struct turnstile *turnstile_new(void);
/* Accepts NULL. */
void turnstile_free(struct turnstile *turnstile);

/* False when `who` must try again later. `now_ms` is on clock_ms. */
bool turnstile_enter(struct turnstile *turnstile, const struct kube_options *cluster,
                     const void *who, int64_t now_ms);
/* Does nothing for one who has no turn. */
void turnstile_leave(struct turnstile *turnstile, const void *who);
