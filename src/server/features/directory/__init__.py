"""Agents, their managers and their teams."""
