"""Find the files that paths, folders, globs and URLs name."""
