"""Operations for history."""
