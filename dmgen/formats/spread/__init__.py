"""The readers of text files, spread over a cluster's executors. They give the table that one machine would."""
