"""What is written of a recording: its file in the store, and the tables, exports and report for the user."""
