"""The least that makes mitmproxy stream: the baseline."""


def responseheaders(flow):
    flow.response.stream = True
