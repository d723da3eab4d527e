"""Operations for reconcile."""
