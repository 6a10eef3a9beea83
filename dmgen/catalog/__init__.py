"""Services, table IDs and the tables behind them."""
