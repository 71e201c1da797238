"""A scripted model on loopback, and the four wire formats that the clients speak."""

import json
import re
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    """A tool call that the model makes."""

    tool: str
    arguments: Json | str


Reply = Json | list[Json]
"""One object, or a stream of events."""
Wire = Callable[["Model", str, Json], Reply]


def prompt(script: str) -> str:
    """The words that make the model play a script."""
    return f"please do [[{script}]]"


class Model(ThreadingHTTPServer):
    def __init__(self, wire: Wire) -> None:
        self.scripts: dict[str, list[Call]] = {}
        self.requests: list[str] = []
        self.finished: set[str] = set()
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                request = self.rfile.read(int(self.headers["Content-Length"])).decode()
                model.requests.append(request)
                reply = wire(model, self.path, json.loads(request))
                if isinstance(reply, list):
                    kind, body = "text/event-stream", "".join(map(server_sent, reply))
                else:
                    kind, body = "application/json", json.dumps(reply)
                self.send_response(200)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, format: str, *args: Any) -> None:
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_step(self, said: list[Any]) -> Call | str:
        """The next call of the script that the user named last, or the closing words."""
        script = ["none", *re.findall(r"\[\[(\w+)\]\]", json.dumps(said))][-1]
        if calls := self.scripts.get(script):
            return calls.pop(0)
        self.finished.add(script)
        return f"finished-{script}"


def server_sent(event: Json) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def new_id(kind: str) -> str:
    return f"{kind}_{uuid.uuid4().hex}"


def anthropic_messages(model: Model, path: str, body: Json) -> Reply:
    if "count_tokens" in path:
        return {"input_tokens": 10}
    contents = [message["content"] for message in body["messages"] if message["role"] == "user"]
    said = [c if isinstance(c, str) else [block.get("text") for block in c] for c in contents]
    step = model.next_step(said) if body.get("tools") else "ok"
    block: Json
    if isinstance(step, str):
        block = {"type": "text", "text": ""}
        delta, stop = {"type": "text_delta", "text": step}, "end_turn"
    else:
        block = {"type": "tool_use", "id": new_id("toolu"), "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        stop = "tool_use"
    usage = {"input_tokens": 10, "output_tokens": 1}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "content": []}
    return [
        {"type": "message_start", "message": {**message, "model": body["model"], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_responses(model: Model, path: str, body: Json) -> Reply:
    said = [i for i in body["input"] if i.get("role") == "user" or i.get("type") == "agent_message"]
    # A request for a fixed format, such as the conversation's title, is no part of a script.
    step = "{}" if body.get("text", {}).get("format") else model.next_step(said)
    item: Json
    if isinstance(step, str):
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "role": "assistant", "id": new_id("msg"), "content": content}
    else:
        namespace, _, name = step.tool.rpartition(".")
        item = {"call_id": new_id("call"), "name": name}
        if namespace:
            item["namespace"] = namespace
        if isinstance(step.arguments, str):
            item |= {"type": "custom_tool_call", "input": step.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(step.arguments)}
    response = {"id": new_id("resp")}
    usage = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def openai_chat(model: Model, path: str, body: Json) -> Reply:
    said = [message["content"] for message in body["messages"] if message["role"] == "user"]
    step = model.next_step(said)
    delta: Json
    if isinstance(step, str):
        delta, stop = {"content": step}, "stop"
    else:
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": new_id("call"), "type": "function", "function": function}
        delta, stop = {"tool_calls": [call]}, "tool_calls"
    choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": stop}
    return [{"id": new_id("chat"), "model": body["model"], "choices": [choice]}]


def gemini_generate_content(model: Model, path: str, body: Json) -> Reply:
    if "countTokens" in path:
        return {"totalTokens": 10}
    tools = [d["name"] for t in body.get("tools", []) for d in t.get("functionDeclarations", [])]
    said = [p.get("text") for c in body["contents"] if c["role"] == "user" for p in c["parts"]]
    step = model.next_step(said) if tools else "{}"
    if isinstance(step, str) and "complete_task" in tools:  # how a subagent ends
        step = Call("complete_task", {"result": {"response": step}})
    part: Json
    if isinstance(step, str):
        part = {"text": step}
    else:
        part = {"functionCall": {"name": step.tool, "args": step.arguments}}
    reply = {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 1, "totalTokenCount": 11},
    }
    return [reply] if "stream" in path else reply
