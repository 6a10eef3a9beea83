"""Charts: a Vega-Lite spec for each kind, and the runtime that compiles and draws it."""
