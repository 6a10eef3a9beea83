"""Tables whose files are in S3, Google Cloud Storage or Azure."""
