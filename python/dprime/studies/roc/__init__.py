"""The ROC analysis of a table of ratings."""
