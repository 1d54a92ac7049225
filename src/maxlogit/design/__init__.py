"""The features as a linear map from coefficients to scores, whatever their storage."""
