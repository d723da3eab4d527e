"""Operations that forget."""
