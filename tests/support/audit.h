/* What the test's two users asked of the API server, by the server's own audit log.
 *
 *     size_t mark = audit_mark();
 *     assert_exit(agent_on_set("sync"), 0);
 *     cr_assert_str_eq(audit_summary(audit_writes(mark)), "patch configmaps/settings\n");
 *
 * Lists are JSON arrays of audit.k8s.io/v1 events, one for each request in order of arrival, with
 * verb, requestURI, objectRef, impersonatedUser and responseStatus. They are exact: the server logs
 * a request before it answers. */
#pragma once

#include "tests/support/cluster.h"

/* The present end of the log. 0 is its start. */
size_t audit_mark(void);
json_t *audit_requests(size_t mark);
/* Requests to create, update, patch or delete, even refused ones. Dry runs and access reviews are
 * left out, and so is the agent's bookkeeping: Events, Leases and records. */
json_t *audit_writes(size_t mark);
/* The same, with the bookkeeping. */
json_t *audit_all_writes(size_t mark);

/* A line for each event: "VERB RESOURCE[/NAME][/SUBRESOURCE]", or "VERB URI". */
const char *audit_summary(const json_t *events);
