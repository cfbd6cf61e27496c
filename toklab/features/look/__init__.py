"""Look at text: token boundaries, the steps behind them, counts and decoding."""
