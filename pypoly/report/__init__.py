"""Summaries and plots. Results import these modules late: their libraries load slowly."""
