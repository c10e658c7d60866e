"""All that knows the insides of numba and llvmlite. Nothing else imports either."""
