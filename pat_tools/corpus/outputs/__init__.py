"""Naming, guarding and resuming outputs.

The resume rule is `folder.Output.is_current`. It compares what the folder's `ledger` recorded with this run's
key from `cache_keys`. A single `-o` file is always written again, unless `guards` refuses it.
"""
