"""Action graphs: from episodes to networkx, and on to Graphviz."""
