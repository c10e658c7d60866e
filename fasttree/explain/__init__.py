"""Why a row gets its prediction: its decision path, and the contribution of each column."""
