"""The papers' signal analysis. It takes no part in any decision."""
