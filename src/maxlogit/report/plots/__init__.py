"""Drawing with Matplotlib. The public functions are gathered in `maxlogit.plots`."""
