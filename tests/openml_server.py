"""As much of OpenML's server as its client needs, on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd

NAMESPACE = 'xmlns:oml="http://openml.org/openml"'


def as_arff(table):
    lines = ["@relation served"]
    for name, column in table.items():
        nominal = isinstance(column.dtype, pd.CategoricalDtype)
        values = ",".join(f"'{value}'" for value in column.cat.categories) if nominal else ""
        lines.append(f"@attribute '{name}' " + (f"{{{values}}}" if nominal else "numeric"))
    rows = table.astype(object).map(lambda value: "?" if pd.isna(value) else repr(value))
    return "\n".join([*lines, "@data", *map(",".join, rows.to_numpy())]) + "\n"


class OpenMLServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.api = f"{self.root}/api/v1/xml"
        self.replies, self.requests, self.stalled = {}, [], set()
        self.statuses = {}  # of the replies for which it is not 200
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def publish(self, dataset_id, content, **fields):
        text = as_arff(content) if isinstance(content, pd.DataFrame) else content
        file = text if isinstance(text, bytes) else text.encode()
        fields = {
            "id": dataset_id,
            "name": f"served{dataset_id}",
            "version": 1,
            "format": "ARFF",
            "status": "active",
            "url": f"{self.root}/files/{dataset_id}",
            "md5_checksum": hashlib.md5(file).hexdigest(),
            **fields,
        }
        body = "".join(f"<oml:{k}>{v}</oml:{k}>" for k, v in fields.items() if v is not None)
        tag = "oml:data_set_description"
        self.replies[f"/api/v1/xml/data/{dataset_id}"] = f"<{tag} {NAMESPACE}>{body}</{tag}>"
        self.replies[f"/files/{dataset_id}"] = file

    def publish_suite(self, suite_id, dataset_ids, kind="task"):
        def join_names(tag, ids):
            return "".join(f"<oml:{tag}>{number}</oml:{tag}>" for number in ids)

        fields = {
            "id": suite_id,
            "main_entity_type": kind,
            "name": "served suite",
            "description": "for tests",
            "status": "active",
            "creation_date": "2020-01-01T00:00:00",
            "creator": 1,
            "data": join_names("data_id", dataset_ids),
            "tasks": join_names("task_id", range(1, len(dataset_ids) + 1)),
        }
        body = "".join(join_names(tag, [value]) for tag, value in fields.items() if value != "")
        self.replies[f"/api/v1/xml/study/{suite_id}"] = f"<oml:study {NAMESPACE}>{body}</oml:study>"

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path in self.server.stalled:
            self.server.closing.wait(120)
            return
        code, words = (601, "Unknown study") if "/study/" in self.path else (111, "Unknown dataset")
        unknown = f"<oml:code>{code}</oml:code><oml:message>{words}</oml:message>"
        body = self.server.replies.get(self.path, f"<oml:error {NAMESPACE}>{unknown}</oml:error>")
        usual = 200 if self.path in self.server.replies else 412
        self.send_response(self.server.statuses.get(self.path, usual))
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else body.encode())

    def log_message(self, *arguments):
        pass
