"""The slot-filling task of the DDR paper: an agenda user who wants to book one row of a table."""
