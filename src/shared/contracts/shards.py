"""Operations on the shard map."""
