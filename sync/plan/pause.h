/* Stopping a workload's rollout, and letting it go on. A Deployment has `paused` for that. The
 * other two kinds get the strategy OnDelete, and keep their own in an annotation meanwhile. */
#pragma once

#include "manifests/id.h"

#define PAUSE_MANAGER "manifest-sync-pause"
#define ANNOTATION_PAUSE "rollout.manifest-sync/paused"

bool pause_is_on(const json_t *live);

/* New merge patches. With `holds_object`, pause_holds_object is true until the end of the pause. */
json_t *pause_begin_patch(const struct object_id *id, const json_t *live, bool holds_object);
json_t *pause_end_patch(const struct object_id *id, const json_t *live);
/* Follows the end, so that the restored strategy is not the pause's for ever. NULL when there is
 * nothing to do. */
json_t *pause_disown_patch(const json_t *live);

/* The object was also paused in its set, because the agent would have undone the patch. */
bool pause_holds_object(const json_t *live);
