"""The maximum-entropy classifier: P(y | x) = exp(sum_i w_i f_i(x, y)) / Z(x)."""
