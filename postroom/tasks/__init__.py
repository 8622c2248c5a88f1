"""Long work, done in a process of its own, so that it holds up no request and outlives its caller.

A `Job` says what is to be done. `start_task` hands it to a process, and the `Task` in the database
tells any web process how it is going.
"""
