/* The release, which the Makefile hands to version.c alone. */
#pragma once

const char *version_text(void);
