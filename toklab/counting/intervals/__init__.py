"""Bootstrap intervals, from replicates that add like any other counter."""
