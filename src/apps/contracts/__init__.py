"""Checks contract packages, ours or another project's, and tests a daemon against one."""
