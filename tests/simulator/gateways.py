"""Ways in which gateways bend Chat. Each is an `edit` for a streamed reply."""

import json
import uuid


def _each_choice(change):
    def edit(frames):
        for frame in frames:
            if frame.startswith(b"data: {"):
                chunk = json.loads(frame[6:])
                for choice in chunk["choices"]:
                    change(choice, choice["delta"])
                frame = b"data: %b\n\n" % json.dumps(chunk).encode()
            yield frame

    return edit


@_each_choice
def new_id_in_each_fragment(choice, delta):
    for call in delta.get("tool_calls", ()):
        call["id"] = f"call_{uuid.uuid4().hex}"


@_each_choice
def one_index_for_all_calls(choice, delta):
    for call in delta.get("tool_calls", ()):
        call["index"] = 0


def finishing_with(reason):
    @_each_choice
    def edit(choice, delta):
        choice["finish_reason"] = choice["finish_reason"] and reason

    return edit


@_each_choice
def signed_details(choice, delta):
    detail = {"type": "reasoning.text", "format": "signed-v1", "index": 0}
    if thinking := delta.get("reasoning_content"):
        delta["reasoning_details"] = [detail | {"text": thinking}]
    for call in delta.get("tool_calls", ()):
        if "id" in call:
            delta["reasoning_details"] = [detail | {"signature": "SIGNED"}]
            delta["provider_state"] = "STATE"
            call["extra_content"] = {"signature": "OF-THE-CALL"}


@_each_choice
def content_in_parts(choice, delta):
    if delta.get("content"):
        delta["content"] = [{"type": "text", "text": delta["content"]}]


def usage_apart(frames):
    *before, last, done = frames
    chunk = json.loads(last[6:])
    pair = chunk | {"usage": None}, chunk | {"choices": []}
    return [*before, *(b"data: %b\n\n" % json.dumps(each).encode() for each in pair), done]


def markup(name, **arguments):
    """A call as DeepSeek's models write it, which a gateway has failed to parse."""
    mark = "\N{FULLWIDTH VERTICAL LINE}DSML\N{FULLWIDTH VERTICAL LINE}"
    parameters = "".join(
        f'<{mark}parameter name="{key}" string="true">{value}</{mark}parameter>\n'
        for key, value in arguments.items()
    )
    invoke = f'<{mark}invoke name="{name}">\n{parameters}</{mark}invoke>'
    return f"<{mark}tool_calls>\n{invoke}\n</{mark}tool_calls>"
