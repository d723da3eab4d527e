"""Operations for search."""
