"""Operations on nodes, edges and whole graphs."""
