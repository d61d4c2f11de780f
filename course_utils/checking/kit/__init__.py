"""What the checks of several lessons share. Import each tool from its own module.

| Module | Holds |
|---|---|
| `calls` | Tool calls, and messages that make them |
| `histories` | Made-up conversations |
| `graphs` | Thread configs, and running a graph or tool whether it is sync or async |
| `conditions` | The same case again in a harsher world: blocks, long text, failed results |
| `customers` | A run's context, of the notebook's own class |
| `nodes` | A node or a router, called outside a graph |
| `replies` | What a model was offered and sent, and how its run ended |
| `sharing` | One graph used again after a failed run, and by two runs at once |
| `checkpoints` | A saver with many checkpoints in it |
| `purity` | Arguments that must not change |
| `restarts` | Another process, on an earlier day |
| `timing` | Two runs at once, and work that finishes out of order |
| `faults` | The ways in which a dependency fails, and more items than a library's page |
| `agent_threads` | A conversation with an agent made by `create_agent` |
| `apps` | A client for a chat app, which runs its lifespan |
| `streams` | A stream that must hold nothing back |
"""
