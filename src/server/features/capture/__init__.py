"""The daemon's part in storing sessions' conversations: finding secrets, and expiry."""
