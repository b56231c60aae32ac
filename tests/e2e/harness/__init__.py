"""What the end-to-end tests share."""
from .model import ScriptedModel, call, error, pause, raw, reply, say, stall
from .workspace import Workspace, wait_until

__all__ = ["ScriptedModel", "Workspace", "call", "error", "pause", "raw", "reply", "say",
           "stall", "wait_until"]
