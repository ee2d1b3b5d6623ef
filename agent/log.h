/* The log, on standard error. Any thread may write; a call is one whole line, and no text can forge
 * another or send a terminal escape. Under systemd, lines carry journal priorities. */
#pragma once

#include "manifests/support/json.h"

enum log_format {
    LOG_FORMAT_TEXT,
    LOG_FORMAT_JSON,
};

void log_configure(enum log_format format);

/* `set` is NULL for what concerns no set. */
void log_error(const char *set, const char *format, ...) PRINTF_LIKE(2, 3);
void log_warning(const char *set, const char *format, ...) PRINTF_LIKE(2, 3);
void log_info(const char *set, const char *format, ...) PRINTF_LIKE(2, 3);
/* One structured line of the audit trail: what, why, which commit, by whom. */
void log_audit(const char *set, const json_t *fields);

/* Text lines start with the time, unless the journal adds its own. On by default. */
void log_show_time(bool show);
/* Standard error is a terminal that gets text, so a person is reading along. */
bool log_is_interactive(void);
/* Draws the line that the next one replaces, if log_is_interactive. NULL wipes it. */
void log_progress(const char *text);
