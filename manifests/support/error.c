#include "manifests/support/error.h"

#include <stdarg.h>
#include <stdlib.h>

#include "manifests/support/buf.h"

void error_format(struct error *err, enum error_kind kind, const char *format, ...)
{
    struct buf text = BUF_INIT;
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);

    /* Freed last, because the old message may be one of the arguments. */
    free(err->message);
    *err = (struct error){kind, buf_take(&text)};
}

void error_prefix(struct error *err, const char *format, ...)
{
    CLEANUP(buf_clear) struct buf context = BUF_INIT;
    va_list args;
    va_start(args, format);
    buf_vprintf(&context, format, args);
    va_end(args);
    error_format(err, err->kind, "%s: %s", buf_text(&context),
                 err->message ? err->message : "failed");
}

void error_clear(struct error *err)
{
    free(err->message);
    *err = (struct error){0};
}
