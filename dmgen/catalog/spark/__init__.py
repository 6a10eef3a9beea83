"""The connection to a Spark cluster, and the tables that the cluster reads in place."""
