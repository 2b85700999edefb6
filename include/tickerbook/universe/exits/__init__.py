"""The evidence of why a security left: exchanges' Forms 25, prices after it left, and operators' rulings.

`warehouse/views/52_exits.sql` weighs it at each read, together with the issuer's filings and the security's bars.
"""
