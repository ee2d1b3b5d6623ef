#include "agent/cli/table.h"

#include <stdlib.h>

#include "agent/cli/output.h"
#include "manifests/support/text.h"

enum {
    GAP = 3
};

void table_add_row(struct table *table, const char *const *cells, size_t count)
{
    ARRAY_PUSH(table->rows, table->count, (struct strings){0});
    for (size_t i = 0; i < count; i++)
        table_cell(table, "%s", cells[i] ? cells[i] : "-");
}

void table_cell(struct table *table, const char *format, ...)
{
    CLEANUP(buf_clear) struct buf text = BUF_INIT;
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);

    struct buf cell = BUF_INIT;
    text_add_printable(&cell, buf_text(&text));
    strings_push(&table->rows[table->count - 1], buf_take(&cell));
}

static size_t characters_in(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += ((unsigned char)*text & 0xC0) != 0x80;
    return count;
}

void table_print(const struct table *table, const char *indent)
{
    AUTO_FREE size_t *widths = NULL;
    size_t columns = 0;
    for (size_t row = 0; row < table->count; row++) {
        /* A row's last cell is never padded, so it may be long without moving other rows. */
        for (size_t i = 0; i + 1 < table->rows[row].count; i++) {
            size_t width = characters_in(table->rows[row].items[i]);
            if (i == columns)
                ARRAY_PUSH(widths, columns, width);
            else if (width > widths[i])
                widths[i] = width;
        }
    }

    for (size_t row = 0; row < table->count; row++) {
        CLEANUP(buf_clear) struct buf line = BUF_INIT;
        size_t padding = 0;
        for (size_t i = 0; i < table->rows[row].count; i++) {
            const char *cell = table->rows[row].items[i];
            if (*cell) {
                buf_printf(&line, "%*s%s", (int)padding, "", cell);
                padding = 0;
            }
            if (i < columns && i + 1 < table->rows[row].count)
                padding += widths[i] - characters_in(cell) + GAP;
        }
        output_line("%s%s", indent, buf_text(&line));
    }
}

void table_clear(struct table *table)
{
    for (size_t row = 0; row < table->count; row++)
        strings_clear(&table->rows[row]);
    free(table->rows);
    *table = (struct table){0};
}
