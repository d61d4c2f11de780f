"""An IT help desk agent."""
