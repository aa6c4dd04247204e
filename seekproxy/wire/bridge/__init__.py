"""A Chat client on the Responses or the Messages API, for models that search only there."""
