#include "agent/log.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sync/system/clock.h"
#include "tests/support/terminal.h"

Test(log, text_cannot_forge_a_line_or_send_an_escape)
{
    log_show_time(false);
    capture_begin(STDERR_FILENO);
    log_warning("shop", "%s", "fine\nerror: forged \x1b[2J");
    cr_assert_str_eq(capture_end(), "warning: shop: fine\\nerror: forged \\x1b[2J\n");
}

Test(log, a_line_starts_with_the_time)
{
    capture_begin(STDERR_FILENO);
    log_info(NULL, "started");
    const char *line = capture_end();
    time_t when = 0;
    cr_assert(clock_parse(fmt("%.20s", line), &when), "%s", line);
    cr_assert_str_eq(line + 20, " started\n");
}

Test(log, an_audit_value_cannot_pass_for_another_field)
{
    log_show_time(false);
    capture_begin(STDERR_FILENO);
    log_audit("shop", keep_json(json_pack("{s:s, s:s, s:i, s:n}", "verb", "delete", "why",
                                          "x\" by=root\n", "line", 3, "commit")));
    cr_assert_str_eq(capture_end(), "audit: shop: verb=delete why=\"x\\\" by=root\\n\" line=3\n");
}

Test(log, a_json_line_keeps_its_own_keys_and_any_text)
{
    log_configure(LOG_FORMAT_JSON);
    const char *why = "a\nb \x7f \xc2\x9b \xe2\x80\xae";
    capture_begin(STDERR_FILENO);
    log_audit("shop", keep_json(json_pack("{s:s, s:s}", "level", "forged", "why", why)));
    const char *line = capture_end();

    json_t *entry = keep_json(json_parse(line, strlen(line)));
    cr_assert_str_eq(json_text(entry, "level"), "audit");
    cr_assert_str_eq(json_text(entry, "set"), "shop");
    cr_assert_str_eq(json_text(entry, "why"), why);
    cr_assert_str_eq(strchr(line, '\n'), "\n");
    assert_lacks(line, "\xe2\x80\xae");
}

Test(log, only_the_journal_gets_priorities)
{
    log_show_time(false);
    capture_begin(STDERR_FILENO);
    struct stat stream;
    fstat(STDERR_FILENO, &stream);
    setenv("JOURNAL_STREAM", "1:1", 1);
    log_error(NULL, "inherited");
    setenv("JOURNAL_STREAM", fmt("%ju:%ju", (uintmax_t)stream.st_dev, (uintmax_t)stream.st_ino), 1);
    log_error(NULL, "ours");
    log_info(NULL, "<0>calm");
    cr_assert_str_eq(capture_end(), "error: inherited\n<3>error: ours\n<6><0>calm\n");
}

Test(log, progress_stays_out_of_a_file)
{
    capture_begin(STDERR_FILENO);
    log_progress("applying");
    log_progress(NULL);
    cr_assert_str_empty(capture_end());
}

enum {
    LONG_LINE = 1 << 20
};

static void *count_bytes(void *descriptor)
{
    static size_t total;
    char chunk[512];
    for (ssize_t got; (got = read(*(int *)descriptor, chunk, sizeof(chunk))) > 0;)
        total += (size_t)got;
    return &total;
}

Test(log, a_line_stays_whole_in_a_pipe_that_does_not_block)
{
    int ends[2], saved = dup(STDERR_FILENO);
    cr_assert_eq(pipe(ends), 0);
    cr_assert_eq(fcntl(ends[1], F_SETFL, O_NONBLOCK), 0);
    pthread_t reader;
    cr_assert_eq(pthread_create(&reader, NULL, count_bytes, &ends[0]), 0);

    dup2(ends[1], STDERR_FILENO);
    log_show_time(false);
    log_info(NULL, "%*s", LONG_LINE, "");
    dup2(saved, STDERR_FILENO);
    close(ends[1]);
    void *total = NULL;
    pthread_join(reader, &total);
    cr_assert_eq(*(size_t *)total, LONG_LINE + 1);
}
