"""R's random stream and R's files."""
