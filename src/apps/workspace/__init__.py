"""Agent workspaces: a folder of Markdown that people edit, kept in step with the daemon."""

from .api import Workspace
from .checkpoints import AgentState, Checkpoint, TaskState
from .policy.model import Verdict

__all__ = ["AgentState", "Checkpoint", "TaskState", "Verdict", "Workspace"]
