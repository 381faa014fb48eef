"""Questions to a retry-policy service, and its answers."""

import json
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reliq_cli.worker.policy_wire import NAMESPACE, decode, encode
from reliq_store.model import limits
from reliq_store.model.rows import MESSAGE_COLUMNS, MessageRow
from reliq_store.model.text import storable
from reliq_store.policy.effective import Policy
from reliq_store.policy.handlers import Handler
from reliq_store.queue.policy_requests import PolicyAnswer, PolicyRequest

POLICY = Policy(
    handler=Handler("./send.sh", "/"),
    fallback=(Handler("./spare.sh", "/"),),
    alternate=(Handler("night=./night.sh", "/"),),
)
SOAP = ["http://schemas.xmlsoap.org/soap/envelope/", "http://www.w3.org/2003/05/soap-envelope"]
ADDRESSING = [
    "http://schemas.xmlsoap.org/ws/2003/03/addressing",
    "http://schemas.xmlsoap.org/ws/2004/08/addressing",
    "http://www.w3.org/2005/08/addressing",
]


def question(policy_format, stderr=b"", **columns):
    usual = {"id": 17, "queue": "mail", "fault": "exit:7", "handler": "./send.sh"}
    columns = usual | {"attempts": 3, "failures": 1} | columns
    record = MessageRow([columns.get(name) for name in MESSAGE_COLUMNS])
    return PolicyRequest(record, POLICY._replace(policy_format=policy_format), stderr)


def xml_fields(**columns):
    root = ElementTree.fromstring(encode(question("xml", **columns))[0])
    assert root.tag == f"{{{NAMESPACE}}}retryCheckInput"
    return {child.tag.removeprefix(f"{{{NAMESPACE}}}"): child.text for child in root}


def output(children):
    return f'<retryCheckOutput xmlns="{NAMESPACE}">{children}</retryCheckOutput>'


def test_a_json_question():
    body, content_type = encode(question("json", b"caf\xc3\xa9 \xff\0", headers='{"a":"b"}'))
    assert content_type == "application/json"
    assert json.loads(body) == {
        "fault": "exit:7",
        "id": 17,
        "queue": "mail",
        "attempts": 3,
        "handler": "./send.sh",
        "headers": {"a": "b"},
        "stderr": "café \ufffd\0",
    }


def test_an_xml_question():
    assert list(xml_fields(fault="{urn:billing}Busy", queue="a<&>é").items()) == [
        ("faultName", "{urn:billing}Busy"),
        ("processId", "17"),
        ("processName", "a<&>é"),
        ("invokePath", "/a<&>é/17"),
        ("attempts", "0"),
        ("partnerLinkName", "primary"),
        ("partnerLink", "./send.sh"),
    ]
    assert xml_fields(handler="./spare.sh")["partnerLinkName"] == "fallback-1"
    assert xml_fields(handler="./night.sh", alternate="night")["partnerLinkName"] == "night"
    assert xml_fields(handler=None)["partnerLink"] is None


@given(st.text(st.characters() | st.sampled_from("<>&]\x1b\uffff")))
def test_any_text_leaves_an_xml_question_well_formed(text):
    assert len(xml_fields(handler=text, fault=text, queue=text)) == 7


@pytest.mark.parametrize(
    ("document", "answer"),
    [
        (b'{"retry": true, "interval": 30, "handler": "night"}', PolicyAnswer(True, 30, "night")),
        (b'{"retry": true, "interval": "1h30m", "why": "later"}\n', PolicyAnswer(True, 5400)),
        (b'{"retry": true, "interval": 0, "handler": ""}', PolicyAnswer(True, 0)),
        (b'{"retry": true, "interval": null, "handler": null}', PolicyAnswer(True)),
        (b'{"retry": false, "interval": -1}', PolicyAnswer(False)),
    ],
)
def test_json_answers(document, answer):
    assert decode("json", document) == answer


@pytest.mark.parametrize("soap", [None, *SOAP])
@pytest.mark.parametrize("addressing", ADDRESSING)
def test_xml_answers_in_any_envelope_and_version(soap, addressing):
    document = output(
        f'<retry> yes </retry><interval>30</interval><a:EndpointReference xmlns:a="{addressing}">'
        "<a:Address>\n night </a:Address></a:EndpointReference>"
    )
    if soap:
        document = f'<s:Envelope xmlns:s="{soap}"><s:Body>{document}</s:Body></s:Envelope>'
    assert decode("xml", f'\n<?xml version="1.0"?>{document}'.encode()) == PolicyAnswer(
        True, 30, "night"
    )


def test_an_xml_answer_needs_only_retry():
    assert decode("xml", output("<retry>no</retry>").encode()) == PolicyAnswer(False)
    assert decode("xml", output("<retry>yes</retry><interval/>").encode()) == PolicyAnswer(True)


NONSENSE = {
    "json": [
        "yes",
        "[]",
        "[" * 100_000,
        '{"retry": "false"}',
        '{"retry": 1}',
        '{"interval": 5}',
        *(f'{{"retry": true, "interval": {n}}}' for n in ("-1", "NaN", "1e999", "true", "9" * 400)),
        *(f'{{"retry": true, "handler": {h}}}' for h in ("7", r'"\u0000"', r'"\ud800"')),
    ],
    "xml": [
        '{"retry": true}',
        "<retry>yes</retry>",
        "<a>" * 10_000 + "</a>" * 10_000,
        output(""),
        output("<retry>perhaps</retry>"),
        output("<retry>yes</retry><interval>-1</interval>"),
        '<!DOCTYPE a [<!ENTITY y "yes">]>' + output("<retry>&y;</retry>"),
        '<!DOCTYPE a SYSTEM "answer.dtd">' + output("<retry>yes</retry>"),
        *(f'<?xml version="1.0" encoding="{e}"?><a/>' for e in ("none", "big5", "hex", "idna")),
    ],
}


@pytest.mark.parametrize("policy_format", NONSENSE)
def test_nonsense_is_described_in_one_short_line(policy_format):
    assert decode(policy_format, b" \n") == "answered nothing"
    for document in NONSENSE[policy_format]:
        trouble = decode(policy_format, document.encode())
        assert trouble.startswith("answered nonsense: "), document
        assert trouble.isprintable()
        assert len(trouble) < 200


def check_usable(reply):
    if isinstance(reply, str):
        assert reply.isprintable()
    else:
        assert reply.interval is None or 0 <= reply.interval <= limits.DURATION_SECONDS
        assert reply.handler is None or storable(reply.handler) == reply.handler


VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.lists(st.none())


@given(st.booleans() | VALUES, VALUES, VALUES)
def test_any_json_is_an_answer_or_nonsense(retry, interval, handler):
    fields = {"retry": retry, "interval": interval, "handler": handler}
    check_usable(decode("json", json.dumps(fields).encode()))


@given(st.integers(0, 150), st.integers(0, 5), st.binary(max_size=6))
def test_any_damaged_document_is_an_answer_or_nonsense(at, dropped, inserted):
    sound = {
        "json": b'{"retry": true, "interval": 30, "handler": "night"}',
        "xml": output("<retry>yes</retry><interval>30</interval>").encode(),
    }
    for policy_format, document in sound.items():
        start = at % len(document)
        check_usable(
            decode(policy_format, document[:start] + inserted + document[start + dropped :])
        )
