"""Deciding which listings are one security. This is a pure function of the evidence, whatever order it arrived in.

`evidence` is the input and `securities` the output. `decide` runs these steps: `spells` reads from the directory each
run of days on which a ticker was listed. `handovers` cuts a spell where the ticker passed to another security, and
`absences` where its stock left and came back unseen. `links` joins the spells of one security by the rules in
`matches`, and `eras` dates the result.

`sighted` then adds what the fails-to-deliver files show, `delisted` adds the securities that only vendors remember, and
`investment_companies` finds the stocks that are in truth funds.
"""
