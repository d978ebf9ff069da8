"""As much of OpenML's server as its client needs, on loopback."""

import hashlib
import re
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

    def publish_suite(self, suite_id, dataset_ids, kind="task", targets=()):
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
            "tasks": join_names("task_id", [1000 * suite_id + n for n in range(len(dataset_ids))]),
        }
        for number, dataset_id in enumerate(dataset_ids):
            self.publish_task(1000 * suite_id + number, dataset_id, targets[number : number + 1])
        body = "".join(join_names(tag, [value]) for tag, value in fields.items() if value != "")
        self.replies[f"/api/v1/xml/study/{suite_id}"] = f"<oml:study {NAMESPACE}>{body}</oml:study>"

    def publish_task(self, task_id, dataset_id, targets):
        """With its own target if one is listed, and else with the data set's default."""
        described = self.replies.get(f"/api/v1/xml/data/{dataset_id}", "")
        default = re.findall(r"default_target_attribute>([^<]+)</", str(described))
        target = [*targets, *default, "class"][0]
        feature = "<oml:index>0</oml:index><oml:name>x</oml:name>"
        feature += "<oml:data_type>numeric</oml:data_type>"
        self.replies[f"/api/v1/xml/data/features/{dataset_id}"] = (
            f"<oml:data_features {NAMESPACE}><oml:feature>{feature}</oml:feature>"
            "</oml:data_features>"
        )
        self.replies[f"/api/v1/xml/task/{task_id}"] = f"""<oml:task {NAMESPACE}>
            <oml:task_id>{task_id}</oml:task_id>
            <oml:task_type_id>1</oml:task_type_id>
            <oml:task_type>Supervised Classification</oml:task_type>
            <oml:input name="source_data"><oml:data_set>
                <oml:data_set_id>{dataset_id}</oml:data_set_id>
                <oml:target_feature>{target}</oml:target_feature>
            </oml:data_set></oml:input>
            <oml:input name="estimation_procedure"><oml:estimation_procedure>
                <oml:id>1</oml:id><oml:type>crossvalidation</oml:type>
                <oml:data_splits_url>{self.root}/splits</oml:data_splits_url>
                <oml:parameter name="number_repeats">1</oml:parameter>
                <oml:parameter name="number_folds">10</oml:parameter>
            </oml:estimation_procedure></oml:input>
        </oml:task>"""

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
