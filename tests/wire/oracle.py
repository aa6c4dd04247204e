"""An independent reading of a stream, and the rules of each format's life cycle."""

import json

import httpx
from httpx_sse import EventSource


def server_sent_events(data):
    response = httpx.Response(200, content=data, headers={"Content-Type": "text/event-stream"})
    return list(EventSource(response).iter_sse())


def events(data):
    parsed = []
    for event in server_sent_events(data):
        if event.data != "[DONE]":
            parsed.append(json.loads(event.data))
            assert event.event in ("message", parsed[-1].get("type"))
    return parsed


def check_responses(stream):
    assert [event["sequence_number"] for event in stream] == list(range(len(stream)))
    finished, open_item = [], None
    for event in stream:
        if "output_index" not in event:
            assert open_item is None
            continue
        assert event["output_index"] == len(finished)
        if event["type"] == "response.output_item.added":
            assert open_item is None
            open_item = event["item"]["id"]
        assert event.get("item_id", open_item) == open_item is not None
        if event["type"] == "response.output_item.done":
            finished.append(event["item"])
            open_item = None
    assert len({item["id"] for item in finished}) == len(finished)
    return finished


def check_messages(stream):
    count, is_open = 0, False
    for event in stream:
        if "index" not in event:
            assert not is_open or event["type"] == "ping"
            continue
        assert event["index"] == count
        assert is_open != (event["type"] == "content_block_start")
        is_open = event["type"] != "content_block_stop"
        count += not is_open
