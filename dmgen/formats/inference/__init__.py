"""Type inference: turns columns of strings into typed columns, judging each column by all of its values."""
