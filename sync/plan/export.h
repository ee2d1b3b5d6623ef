/* Live objects as manifests to commit. */
#pragma once

#include "manifests/id.h"

/* NULL for an object that belongs in Git. Otherwise why it does not, such as "ReplicaSet web-5d9
 * owns it", for the caller to free. */
char *export_objection(const struct object_id *id, const json_t *live);

/* A Secret, or an object that SOPS decrypted. */
bool export_is_sensitive(const struct object_id *id, const json_t *live);

/* A new manifest, without status, the server's metadata, any tool's marks, and what the control
 * plane assigned. Defaults stay, so that applying it changes no Pod template. */
json_t *export_manifest(const struct object_id *id, const json_t *live);
