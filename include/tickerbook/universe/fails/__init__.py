"""The SEC's fails-to-deliver files, which give CUSIPs, and show the years and the ETFs that no directory shows.

A row of those files is a *sighting*: on that day, shares of one CUSIP under one symbol were not delivered in time.
`files` sums the sightings up into *spans*, one for each CUSIP and symbol. `finra` says on which days each span was
listed on an exchange. `links` joins the spans of one security into a *chain*, with the help of `descriptions`.
`identity/sighted.py` then adds the chains to what the directories show.
"""
