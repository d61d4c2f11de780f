"""The graph that langgraph.json names. The server brings the checkpointer."""

from desk.agent import Office, build_help_desk
from desk.models import ScriptedModel, real_model

graph = build_help_desk(real_model() or ScriptedModel(), Office(), None)
