"""Operations on the intent graph."""
