"""R's fitting method, with R's arithmetic."""
