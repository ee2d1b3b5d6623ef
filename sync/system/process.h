/* Runs another program: no shell, only the given environment and descriptors, default signals, and
 * a process group of its own that is killed on a deadline or a cancellation. Thread-safe. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "manifests/support/buf.h"
#include "sync/system/cancel.h"

struct process_options {
    const char *const *argv; /* argv[0] is looked up in our PATH */
    const char *const *env;  /* "NAME=value", ending in NULL; NULL passes on our own */
    const char *folder;      /* or NULL */
    const char *input;       /* standard input, or NULL for none */
    size_t input_len;
    size_t output_limit;
    int64_t timeout_ms;
    const struct cancel *cancel;
};

struct process_result {
    int exit_code; /* 128 + N after signal N */
    struct buf output, errors;
};

/* True when the program ran to its end, whatever its exit code. A missing program is
 * ERROR_NOT_FOUND, and a missed deadline ERROR_UNAVAILABLE. Clear `result` either way. */
bool process_run(const struct process_options *options, struct process_result *result,
                 struct error *err);
void process_result_clear(struct process_result *result);

/* For a conversation: our ends of the child's three streams, none of which blocks. */
struct process {
    pid_t pid;
    int input, output, errors;
};

/* Uses only argv, env and folder. */
bool process_start(const struct process_options *options, struct process *out_process,
                   struct error *err);
/* Closes the streams, kills what still runs, and returns the exit code. */
int process_stop(struct process *process);

bool process_is_installed(const char *program);
