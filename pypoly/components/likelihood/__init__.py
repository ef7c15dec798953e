"""The likelihood fit, in which the scores are standard normal and are integrated out."""
