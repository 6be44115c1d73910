"""A model in the form that another library expects. Each module imports only its own library."""
