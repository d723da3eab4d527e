"""Facts that know when they were true."""
