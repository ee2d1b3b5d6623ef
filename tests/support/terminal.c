#include "tests/support/terminal.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct terminal {
    int ours, theirs; /* we keep theirs open too, so that nothing is lost when the program ends */
    struct job *job;
    const char *screen;
};

struct terminal *terminal_open(const struct command *command)
{
    struct terminal *terminal = keep(xcalloc(1, sizeof(*terminal)));
    terminal->screen = "";
    terminal->ours = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    cr_assert(terminal->ours >= 0 && unlockpt(terminal->ours) == 0, "no pseudo-terminal");
    const char *device = fmt("%s", ptsname(terminal->ours));
    terminal->theirs = open(device, O_RDWR | O_NOCTTY | O_CLOEXEC);
    cr_assert_eq(ioctl(terminal->ours, TIOCSWINSZ, &(struct winsize){.ws_col = 120}), 0);

    struct command wrapped = *command;
    wrapped.argv =
        args_join(ARGS("bash", "-c", "exec \"$@\" <>\"$0\" >&0 2>&0", device), command->argv);
    wrapped.env = command->env ? command->env : ARGS("TERM=xterm", "NO_COLOR");
    terminal->job = job_start(&wrapped);
    return terminal;
}

const char *terminal_screen(struct terminal *terminal)
{
    char bytes[4096];
    for (ssize_t got; (got = read(terminal->ours, bytes, sizeof(bytes))) > 0;)
        terminal->screen = fmt("%s%.*s", terminal->screen, (int)got, bytes);
    return terminal->screen;
}

void terminal_await(struct terminal *terminal, const char *text)
{
    WAIT_UNTIL(strstr(terminal_screen(terminal), text) || !job_running(terminal->job));
    assert_contains(terminal_screen(terminal), text);
}

void terminal_type(struct terminal *terminal, const char *text)
{
    cr_assert_eq(write(terminal->ours, text, strlen(text)), (ssize_t)strlen(text));
}

void terminal_signal(struct terminal *terminal, int signal_number)
{
    job_signal(terminal->job, signal_number);
}

struct result terminal_wait(struct terminal *terminal)
{
    WAIT_UNTIL((terminal_screen(terminal), !job_running(terminal->job)));
    struct result result = job_wait(terminal->job);
    result.out = terminal_screen(terminal);
    assert_lacks(result.out, "Sanitizer");
    close(terminal->theirs);
    close(terminal->ours);
    return result;
}

static int captured_fd, original_fd;

void capture_begin(int fd)
{
    int file = open(sandbox_write("captured", ""), O_WRONLY | O_CLOEXEC);
    fflush(NULL);
    captured_fd = fd;
    original_fd = dup(fd);
    cr_assert(file >= 0 && original_fd >= 0 && dup2(file, fd) == fd);
    close(file);
}

const char *capture_end(void)
{
    fflush(NULL);
    cr_assert_eq(dup2(original_fd, captured_fd), captured_fd);
    close(original_fd);
    return sandbox_read("captured");
}
