"""Running trials, and the runs and baselines that hold them."""
