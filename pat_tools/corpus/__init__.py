"""Finding inputs, naming outputs, and mapping work over files.

A command describes its work on one recording as a `tasks.BatchJob`, and `batch.write` runs that over many.
Trainers use `training_run.begin` instead. `outputs` has the resume rule.
"""
