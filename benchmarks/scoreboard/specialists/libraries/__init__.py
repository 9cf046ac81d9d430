"""One module a library. See `route.Library` for what each provides."""
