/* One connection to a remote: its list of refs, then at most one download. */
#pragma once

#include "agent/source/git/call.h"
#include "agent/source/git/refs.h"

struct fetch;

/* Borrows `call` and `into` until fetch_close. Appends the remote's refs to `refs`. */
bool fetch_open(const struct git_call *call, git_repository *into, struct ref_list *refs,
                struct fetch **out_fetch, struct error *err);
/* Adds a pack with whatever the repository lacks of `wanted`: full ref names, patterns that end in
 * "*", or commit ids. Writes no ref. ERROR_SYSTEM means that the fault is in the repository. */
bool fetch_download(struct fetch *fetch, const struct strings *wanted, struct error *err);
/* Accepts a pointer to NULL. Fits CLEANUP. */
void fetch_close(struct fetch **fetch);
