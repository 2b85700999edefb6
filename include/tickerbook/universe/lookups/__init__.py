"""Asking vendors about single securities: FIGIs, ISINs, sectors and other detail."""
