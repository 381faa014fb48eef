"""What a retry-policy service is sent, and what it may answer, in JSON and in XML."""

import json
import re

from reliq_store import lazy
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import parse_json, quoted, storable
from reliq_store.model.times import parse_duration
from reliq_store.policy import retry
from reliq_store.queue.policy_requests import PolicyAnswer, PolicyRequest

with lazy.imports():
    from xml.etree import ElementTree

    import defusedxml
    from defusedxml import ElementTree as SafeTree


NAMESPACE = "http://www.activebpel.org/services/retry"
_NOT_IN_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
_XML_BOOLEANS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


def encode(request: PolicyRequest) -> tuple[bytes, str]:
    """The request's body and its content type."""
    if request.policy.policy_format == "xml":
        return _to_xml(request), "text/xml; charset=utf-8"
    return _to_json(request), "application/json"


def decode(policy_format: str, document: bytes) -> PolicyAnswer | str:
    """The answer, or else the end of a sentence that starts "the policy service"."""
    if not document.strip():
        return "answered nothing"
    try:
        return _from_xml(document) if policy_format == "xml" else _from_json(document)
    except InvalidInput as error:
        return f"answered nonsense: {error}"


def _to_json(request: PolicyRequest) -> bytes:
    message = request.message
    fields = {
        "fault": message.fault,
        "id": message.id,
        "queue": message.queue,
        "attempts": message.attempts,
        "handler": message.handler,
        "headers": message.header_values(),
        "stderr": request.stderr.decode(errors="replace"),
    }
    return json.dumps(fields).encode() + b"\n"


def _to_xml(request: PolicyRequest) -> bytes:
    message = request.message
    fields = {
        "faultName": message.fault or "",
        "processId": message.id,
        "processName": message.queue,
        "invokePath": f"/{message.queue}/{message.id}",
        "attempts": message.failures - 1,
        "partnerLinkName": retry.link_name(request.policy, message.handler, message.alternate),
        "partnerLink": message.handler or "",
    }
    root = ElementTree.Element("retryCheckInput", xmlns=NAMESPACE)
    for name, value in fields.items():
        ElementTree.SubElement(root, name).text = re.sub(_NOT_IN_XML, "\ufffd", str(value))
    return ElementTree.tostring(root, encoding="unicode").encode() + b"\n"


def _from_json(document: bytes) -> PolicyAnswer:
    try:
        fields = parse_json(document)
    except ValueError:
        raise InvalidInput(f"{_excerpt(document)} is not JSON") from None
    if not isinstance(fields, dict) or not isinstance(fields.get("retry"), bool):
        raise InvalidInput(f'{_excerpt(document)} lacks "retry": true or false')
    return _answer(fields["retry"], fields.get("interval"), fields.get("handler"))


def _from_xml(document: bytes) -> PolicyAnswer:
    try:
        root = SafeTree.fromstring(document.strip(), forbid_dtd=True)
    except defusedxml.DefusedXmlException:
        raise InvalidInput("XML with a DTD or entities is refused") from None
    except (SafeTree.ParseError, ValueError, LookupError):  # Expat may lack its encoding.
        raise InvalidInput(f"{_excerpt(document)} is not XML") from None
    # Names are matched without their namespaces, which differ between the versions of SOAP and of
    # WS-Addressing.
    bare = root.tag.rpartition("}")[2] == "retryCheckOutput"
    output = root if bare else root.find("{*}Body/{*}retryCheckOutput")
    if output is None:
        raise InvalidInput(f"{_excerpt(document)} has no retryCheckOutput")
    retry = _text(output, "{*}retry") or ""
    if retry.lower() not in _XML_BOOLEANS:
        raise InvalidInput(f"retry is {quoted(retry)}, not yes or no")
    address = _text(output, ".//{*}EndpointReference/{*}Address")
    return _answer(_XML_BOOLEANS[retry.lower()], _text(output, "{*}interval"), address)


def _text(parent: "ElementTree.Element", path: str) -> str | None:
    return parent.findtext(path, "").strip() or None


def _answer(retry: bool, interval: object, handler: object) -> PolicyAnswer:
    if not retry:
        return PolicyAnswer(retry=False)
    if handler is not None and (not isinstance(handler, str) or storable(handler) != handler):
        raise InvalidInput(f"{quoted(handler)} is not a handler")
    return PolicyAnswer(
        True, None if interval is None else parse_duration(interval), handler or None
    )


def _excerpt(document: bytes) -> str:
    return quoted(document[:100].decode(errors="replace").strip())
