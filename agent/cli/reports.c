#include "agent/cli/reports.h"

enum style reports_style(const char *word)
{
    static const struct {
        const char *word;
        enum style style;
    } styles[] = {
        {"created", STYLE_GREEN}, {"updated", STYLE_CYAN},  {"pruned", STYLE_CYAN},
        {"failed", STYLE_RED},    {"blocked", STYLE_RED},   {"unhealthy", STYLE_RED},
        {"in-sync", STYLE_GREEN}, {"healthy", STYLE_GREEN}, {"unchanged", STYLE_PLAIN},
        {"skipped", STYLE_PLAIN}, {"kept", STYLE_PLAIN},
    };
    for (size_t i = 0; i < ARRAY_LEN(styles); i++)
        if (str_eq(styles[i].word, word))
            return styles[i].style;
    return STYLE_YELLOW;
}

void reports_print_objects(const json_t *report, const char *indent)
{
    JSON_EACH_ITEM(json_at(report, "objects"), object) {
        const char *outcome = json_text(object, "outcome"), *health = json_text(object, "health");
        bool is_unchanged = str_eq(outcome, "unchanged");
        AUTO_FREE char *line = report_object_line(object);
        output_styled(reports_style(is_unchanged && health ? health : outcome), "%s%s", indent,
                      line);
        if (!is_unchanged && health && json_text(object, "healthReason") &&
            (str_eq(health, "unhealthy") || report_is(report, RESULT_UNHEALTHY)))
            output_styled(reports_style(health), "%s  %s: %s", indent, health,
                          json_text(object, "healthReason"));
    }
}

bool reports_reached_objects(const json_t *report)
{
    JSON_EACH_FIELD(json_at(report, "counts"), outcome)
        if (json_integer_value(JSON_FIELD_VALUE(outcome)))
            return true;
    return false;
}

bool reports_log_error(const json_t *report)
{
    const char *error = json_text(report, "error");
    if (error)
        log_error(json_text(report, "set"), "%s", error);
    return error;
}

void reports_print(const json_t *report)
{
    if (!reports_reached_objects(report) && reports_log_error(report))
        return;
    reports_print_objects(report, "");
    AUTO_FREE char *summary = report_summary(report);
    output_styled(STYLE_BOLD, "%s", summary);
    output_flush();
}

void reports_print_json(const json_t *reports)
{
    JSON_EACH_ITEM(reports, report)
        reports_log_error(report);
    output_json(json_array_size(reports) == 1 ? json_array_get(reports, 0) : reports);
}

enum exit_code reports_exit_code(const json_t *reports)
{
    enum exit_code worst = EXIT_DONE;
    JSON_EACH_ITEM(reports, report) {
        enum exit_code code = (enum exit_code)report_exit_code(report);
        if (code != EXIT_DONE && worst != EXIT_FAILED)
            worst = code;
    }
    return worst;
}
