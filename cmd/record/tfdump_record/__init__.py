"""The part of tfdump-record that runs inside the user's program, on Python 3.8 or later."""
