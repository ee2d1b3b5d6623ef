/* Linked into the tests and the program under test: by default a leak or a finding of UBSan would
 * not fail a Criterion run. */

const char *__asan_default_options(void)
{
    return "abort_on_error=1:disable_coredump=1:quarantine_size_mb=32";
}

const char *__ubsan_default_options(void)
{
    return "halt_on_error=1:abort_on_error=1:print_stacktrace=1";
}
