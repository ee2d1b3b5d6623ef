/* Keeps the values of Secrets, and of anything that was decrypted, out of all output. */
#pragma once

#include "manifests/support/json.h"

/* Replaces every value that may be secret by "***", and leaves keys and identity. */
void redact_object(json_t *object);
/* The same for two versions of one object, of which either may be NULL. Values that differ become
 * "*** (before)" and "*** (after)", so that a diff shows which keys change. */
void redact_pair(json_t *before, json_t *after);

/* What may be shown of the server's refusal of a sensitive object. The server and its webhooks
 * quote values in forms that no search would find, so only known shapes pass. `status` is the
 * reply's body, or NULL. The caller frees the result. */
char *redact_refusal(const char *message, const json_t *status);
