/* Whether the objects of a kind live in a namespace. */
#pragma once

enum scope {
    SCOPE_UNKNOWN,
    SCOPE_CLUSTER,
    SCOPE_NAMESPACED,
};

/* The answer without a cluster: only the built-in kinds that have no namespace are known. */
enum scope scope_of_builtin(const char *group, const char *kind);
