"""What LangGraph's store and checkpointer need of the daemon."""
