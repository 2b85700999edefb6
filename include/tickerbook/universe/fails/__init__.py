"""The SEC's fails-to-deliver files: CUSIPs, and the years and ETFs that no directory shows.

`files` folds their rows into spans, `finra` says which were listed, and `links` joins them by the `descriptions` of
their issuers. `identity/sighted.py` then adds the result to what the directories show.
"""
