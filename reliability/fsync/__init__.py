"""The order of system calls: no write is answered or shown before its fsync."""
