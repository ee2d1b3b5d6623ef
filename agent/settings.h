/* What the flags and the settings file say, checked. Each flag is a row of one table, from which
 * the file's keys and the help also come. Settings never change once loaded. */
#pragma once

#include "agent/log.h"
#include "agent/source/source.h"
#include "sync/engine.h"

/* Strings that were not given are NULL. Callbacks, counters and cancellation in the three option
 * structs are left empty, as are engine.source and a name that must be derived: whoever opens the
 * set fills those in on a copy. */
struct set_settings {
    struct source_options source;
    struct kube_options kube;
    struct engine_options engine;
    int64_t interval_ms;
    bool adopt, approve;

    struct strings depends_on; /* names of sets that must be healthy first */
    const json_t *windows;     /* [{days, hours, time-zone}], or NULL */
    const json_t *tenant;      /* the `tenant:` block, or NULL */
    const char *webhook_secret_file;
    const char *notify_url, *notify_url_file, *notify_format;
    bool leader_elect;

    /* Equal for two sets exactly when all their settings are. */
    struct sha1 fingerprint;
};

struct settings {
    const char *state_dir; /* never NULL */
    const char *socket;    /* the control socket; never NULL */
    const char *listen;
    enum log_format log_format;
    struct set_settings *sets;
    size_t set_count;
};

/* Reads the same command line, and the settings file as it is now, into new settings. */
bool settings_reload(const struct settings *settings, struct settings **out_settings,
                     struct error *err);
/* Settings are shared by count, so that a set keeps its own across a reload. Thread-safe. */
struct settings *settings_ref(struct settings *settings);
void settings_unref(struct settings *settings);
