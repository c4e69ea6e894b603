"""The Bayesian view model of Fan, Wang and Tan (2005)."""
