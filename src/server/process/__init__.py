"""Starting and stopping a daemon, and putting its parts together."""
