"""Charts.

chart.py is the view. It builds a Frame for each layer, and the function for the layer's kind (see layers.py) turns that
into a Vega-Lite spec. compose.py combines the specs, and runtime.py compiles and draws the result.
"""
