"""As much of W&B's server as `wandb sweep`, `wandb agent` and a run need, on loopback."""

import gzip
import json
import re
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROJECT = {"id": "p", "name": "project", "entity": {"id": "e", "name": "team"}}


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = 0
        self.sweep = None
        self.trials = []  # (run id, values) that are yet to be handed out.
        self.handed_out, self.preempted, self.stopped = {}, [], set()
        self.runs, self.history = defaultdict(dict), defaultdict(list)

    def answer(self, operation, variables):
        if operation == "UpsertSweep":
            self.sweep = variables.get("config") or variables["input"]["config"]
            return {"upsertSweep": {"sweep": {"name": "s1", "project": PROJECT}, "configValidationWarnings": []}}
        if operation == "SweepWithRuns":
            return {"project": {"sweep": {"id": "s1", "name": "s1", "config": self.sweep, "runs": {"edges": []}}}}
        if operation == "CreateAgent":
            return {"createAgent": {"agent": {"id": "agent"}}}
        if operation == "Heartbeat":
            commands = self.next_commands(busy=json.loads(variables["runState"]))
            return {"agentHeartbeat": {"agent": {"id": "agent"}, "commands": json.dumps(commands)}}
        if operation == "UpsertBucket":
            name = variables.get("name") or variables["id"]
            self.runs[name] |= {key: value for key, value in variables.items() if value is not None}
            bucket = {"id": name, "name": name, "displayName": name, "project": PROJECT, "historyLineCount": 0}
            return {"upsertBucket": {"bucket": bucket, "inserted": True}}
        if operation == "CreateRunFiles":
            files = [{"name": name, "uploadUrl": f"{self.url}/upload"} for name in variables["files"]]
            return {"createRunFiles": {"runID": variables["run"], "uploadHeaders": [], "files": files}}
        if operation == "RunResumeStatus":
            return {"model": PROJECT | {"bucket": self.resume_status(variables["name"])}}
        if operation == "RunStoppedStatus":
            return {"project": {"run": {"stopped": variables["runId"] in self.stopped}}}
        viewer = {"id": "u", "entity": "team", "username": "user", "flags": "{}", "teams": {"edges": []}}
        return {"viewer": viewer, "serverInfo": {"features": []}}

    def next_commands(self, busy):
        if busy:
            return []
        if not self.trials:
            return [{"type": "exit"}]
        name, values = self.trials.pop(0)
        self.handed_out[name] = values
        args = {key: {"value": value} for key, value in values.items()}
        return [{"type": "run", "run_id": name, "program": "hrl_lightning", "args": args}]

    def resume_status(self, name):
        if name not in self.runs:
            return None
        rows = self.history[name]
        counts = {"historyLineCount": len(rows), "eventsLineCount": 0, "logLineCount": 0}
        tails = {"historyTail": json.dumps([json.dumps(row) for row in rows[-1:]]), "eventsTail": "[]"}
        return (
            {"id": name, "name": name, "config": "{}", "summaryMetrics": "{}", "wandbConfig": '{"t": 1}'}
            | counts
            | tails
        )

    def stream(self, name, body):
        self.history[name] += map(json.loads, body.get("files", {}).get("wandb-history.jsonl", {}).get("content", []))
        if body.get("preempting"):
            self.preempted.append(name)
            self.trials.append((name, self.handed_out[name]))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests += 1
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        body = json.loads(gzip.decompress(raw) if self.headers["Content-Encoding"] == "gzip" else raw)
        reply = {}
        if self.path == "/graphql":
            operation = re.search(r"(?:query|mutation)\s+(\w*)", body["query"])[1]
            reply = {"data": self.server.answer(operation, body.get("variables") or {})}
        elif self.path.endswith("/file_stream"):
            self.server.stream(self.path.split("/")[-2], body)
        self.reply(reply)

    def do_PUT(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.reply({})

    def reply(self, reply):
        content = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *args):
        pass
