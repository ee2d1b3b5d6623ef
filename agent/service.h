/* The service: polls and syncs every set until SIGTERM or SIGINT. */
#pragma once

#include "agent/settings.h"

/* Takes the state folder's lock, and returns the exit code. */
int service_run(struct settings *settings);
