/* A stable topological sort of numbered nodes, with no recursion. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct edge {
    size_t target; /* which goes before the edge's own node */
    bool firm;     /* any other edge gives way when it is part of a cycle */
    unsigned char tag;
};

/* {0} is the empty graph. Add each node, then its edges. */
struct graph {
    size_t *first_edges;
    struct edge *edges;
    size_t node_count, edge_count;
};

void graph_add_node(struct graph *graph);
void graph_add_edge(struct graph *graph, struct edge edge);

/* A node's edges are those from `first_edges[node]` up to this one. */
size_t graph_end_edge(const struct graph *graph, size_t node);

/* Fills `nodes`, which has room for all, always taking the lowest node whose targets have gone.
 * When firm edges form a cycle it returns false, with that cycle in the first `*out_count`. */
bool graph_sort(const struct graph *graph, size_t *nodes, size_t *out_count);

void graph_clear(struct graph *graph);
