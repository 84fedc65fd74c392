"""Terminal tables, TensorBoard and the HTML page."""
