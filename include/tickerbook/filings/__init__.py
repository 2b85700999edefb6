"""Financial statements as filed with the SEC, by filing date."""
