"""A Chat client on the Responses API, for models that search only there."""
