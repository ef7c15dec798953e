"""The paper's estimator, in which every row has free scores."""
