"""The messages of proto/gradport/v1. `./dev format` generates them."""
