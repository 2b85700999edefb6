"""Which listings are one security: a pure function of the evidence, whatever order it arrived in.

`evidence` is the input and `securities` the output.
`spells` reads each ticker's spells from the directory, `handovers` cuts those that changed hands, and `absences` those
that left unseen. `links` joins them by their `matches`, and `eras` dates the result. `decide` runs them in that order.
`sighted` then adds what the fails-to-deliver files show, `delisted` what vendors remember, and
`investment_companies` which stocks are funds.
"""
