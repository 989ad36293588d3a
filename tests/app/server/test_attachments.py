import base64
import json

from hypothesis import given
from hypothesis import strategies as st

from huiying.app.server.attachments import extend

ESCAPES = [{}, {"/": "\\/"}, {"+": "\\u002B", "=": "\\u003d"}]  # as PHP, .NET and Gson write


def request(data):
    return {
        "picture": {"url": f"data:image/png;base64,{data}"},
        "sound": {"data": data, "format": "wav"},
        "file": {"file_data": data},
        "text": f'[CQ:image,file=base64://{data}] "data": "x" 几点开门 base64, abc',
    }


@given(st.binary(max_size=300), st.integers(1, 90), st.sampled_from(ESCAPES))
def test_only_the_attachments_go_wherever_the_chunks_end(data, size, escapes):
    encoded = base64.b64encode(data).decode()
    written = encoded.translate(str.maketrans(escapes))
    sent, body = json.dumps(request("@")).replace("@", written).encode(), bytearray()
    for start in range(0, len(sent), size):
        extend(body, sent[start : start + size])
    assert json.loads(body) == request("")
